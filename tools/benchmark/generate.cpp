// heed's side of running.py: does one row's work through the public API, and prints the time as JSON.
#include <fstream>
#include <iostream>

#include <nlohmann/json.hpp>

#include <heed/language_model.hpp>
#include <heed/runtime.hpp>
#include <heed/tensor.hpp>

#include "clock.hpp"

namespace {

/// Bytes a second that so many threads read from memory, at best.
double bandwidth(int threads) {
  const heed::Runtime runtime({.threads = threads});
  const heed::axes::Seq size(1 << 27);
  std::vector<heed::Tensor<float, heed::axes::Seq>> blocks;
  blocks.reserve(threads);
  for (int i = 0; i < threads; ++i) blocks.push_back(heed::Tensor<float, heed::axes::Seq>::full(1, size));
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const double start = now();
    heed::detail::parallel_for(threads, [&](heed::Index i) { max(blocks[i]); });
    best = std::max(best, static_cast<double>(threads * size.size() * sizeof(float)) / (now() - start));
  }
  return best;
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: generate JOB.json\n";
    return 2;
  }
  const auto job = nlohmann::json::parse(std::ifstream(words[1]));
  if (!job.contains("model")) return std::cout << nlohmann::json{{"bandwidth", bandwidth(job["threads"])}} << '\n', 0;
  const std::vector<std::string> texts = job["texts"];
  const int tokens = job["tokens"];
  using enum heed::Precision;
  const heed::TextModel model(job["model"], {job["threads"], job["precision"] == "int8"   ? int8
                                                             : job["precision"] == "int4" ? int4
                                                                                          : float32});
  double first = 0;  // the time of the first token
  const auto work = [&](std::span<const std::string> some, int length) {
    if (model.kind() == heed::AttentionKind::encoder)
      return void(model.predict(std::vector<heed::TextOrPair>(some.begin(), some.end())));
    heed::GenerateOptions options{.max_length = length, .min_length = length, .temperature = 0, .draft = false};
    options.on_text = [&](std::size_t, std::string_view) { first = first > 0 ? first : now(); };
    heed::LanguageModel(model).generate(some, options);
  };
  work(std::vector{job["warm_up"].get<std::string>()}, 2);
  first = 0;
  const double start = now();
  work(texts, tokens);
  std::cout << nlohmann::json{{"seconds", now() - (tokens > 1 ? first : start)}} << '\n';
  return 0;
}
