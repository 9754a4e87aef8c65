// heed's side of translation.py: translates a file through the public API, and prints the times and the text as JSON.
#include <fstream>
#include <iostream>

#include <nlohmann/json.hpp>

#include <heed/translator.hpp>

#include "clock.hpp"

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: translate JOB.json\n";
    return 2;
  }
  const auto job = nlohmann::json::parse(std::ifstream(words[1]));
  const std::vector<std::string> sources = job["sources"];
  const heed::SearchOptions options{
      .beam = job["beam"].get<int>(), .length_penalty = 1, .max_length = job["max_length"].get<int>()};
  nlohmann::json result;

  double start = now();
  const heed::Precision precision = job["precision"] == "int8" ? heed::Precision::int8 : heed::Precision::float32;
  const heed::Translator translator(job["model"], {job["threads"], precision});
  result["load"] = now() - start;

  start = now();
  const std::vector<heed::Translation> translations = translator.translate(sources, options);
  result["seconds"] = now() - start;
  int tokens = 0;
  for (const heed::Translation& translation : translations) {
    result["texts"].push_back(translation.text());
    tokens += translation.hypotheses.front().tokens;
  }
  result["tokens"] = tokens;

  const std::size_t singles = job["singles"];
  start = now();
  for (std::size_t i = 0; i < singles; ++i) translator.translate(sources.at(i), options);
  result["latency"] = (now() - start) / static_cast<double>(singles);
  std::cout << result << '\n';
  return 0;
}
