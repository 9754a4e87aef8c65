// For tokenizers_agree.py and chat_templates_agree.py. Answers each line of JSON on stdin with one on stdout.
#include <chrono>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/json.hpp"
#include "tokenize/chat/chat_template.hpp"
#include "tokenize/learn.hpp"

namespace {

using nlohmann::json;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

json encoded(const heed::PipelineTokenizer& tokenizer, const json& request) {
  const std::string text = request.at("text");
  heed::EncodeOptions options{.warn = [](const std::string& /*message*/) {}, .doubles_start = true};
  if (request.contains("pair")) options.pair = request["pair"].get_ref<const std::string&>();
  const heed::Encoding encoding = tokenizer.encode_text(text, options);
  heed::Tokens plain;
  tokenizer.append_ids(text, plain, options.warn);
  heed::StreamDecoder stream(tokenizer, {}, false);
  std::string decoded;
  for (const heed::Token id : encoding.ids) decoded += stream.push(id);
  return {{"ids", encoding.ids},
          {"offsets", encoding.offsets},
          {"type_ids", encoding.type_ids},
          {"word_ids", encoding.word_ids},
          {"plain", plain},
          {"decoded", decoded + stream.finish()}};
}

json answer(std::shared_ptr<const heed::PipelineTokenizer>& tokenizer, const json& request) {
  if (request.contains("load"))
    return seconds_of([&] { tokenizer = heed::PipelineTokenizer::load(request["load"].get<std::string>()); });
  if (request.contains("learn")) {
    const std::vector<std::string> sample{request.at("text")};
    return seconds_of([&] {
      tokenizer = heed::learn_text_tokenizer(sample, request["learn"].get<std::string>(), request.at("size"));
    });
  }
  if (request.contains("template")) {
    std::vector<heed::ChatMessage> messages;
    for (const json& message : request.at("messages")) messages.push_back({message.at("role"), message.at("content")});
    return heed::render_chat(request["template"].get<std::string>(), request.at("tokens"), messages,
                             request.at("prompt"));
  }
  if (!tokenizer) throw heed::Error("no tokenizer is loaded");
  if (request.contains("save")) {
    for (const auto& [name, bytes] : tokenizer->files())
      heed::write_file(request["save"].get<std::string>() + '/' + name, bytes);
    return tokenizer->size();
  }
  if (request.contains("time")) {
    heed::Tokens ids;
    return seconds_of([&] {
      tokenizer->append_ids(request["time"].get_ref<const std::string&>(), ids, [](const std::string& /*message*/) {});
    });
  }
  return encoded(*tokenizer, request);
}

}  // namespace

int main() {
  std::shared_ptr<const heed::PipelineTokenizer> tokenizer;
  for (std::string line; std::getline(std::cin, line);) {
    json reply;
    try {
      reply = answer(tokenizer, json::parse(line));
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    std::cout << heed::compact_json(reply) << '\n';
  }
}
