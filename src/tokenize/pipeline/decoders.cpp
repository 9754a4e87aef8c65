#include <charconv>
#include <nlohmann/json.hpp>

#include "support/words.hpp"
#include "tokenize/pipeline/steps.hpp"

namespace heed::pipeline {
namespace {

constexpr std::size_t most_decoded_bytes = 1 << 16;

std::string from_byte_fallback(std::string token, bool /*first*/) {
  unsigned char byte = 0;
  const bool is_byte = token.size() == 6 && token.starts_with("<0x") && token.back() == '>' &&
                       std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_byte ? std::string(1, static_cast<char>(byte)) : std::move(token);
}

Decoder::Step replacing_in_token(const Pattern& pattern, const std::string& content) {
  return [=](const std::string& token, bool /*first*/) {
    std::string result;
    pattern.partition(token, [&](Range range, bool is_match) {
      result += is_match ? content : token.substr(range.first, range.second - range.first);
      if (result.size() > most_decoded_bytes) throw Error("the tokenizer's decoder makes a token far too long");
    });
    return result;
  };
}

/// Once tokens are `fused`, there is just one start to strip.
Decoder::Step stripping_token(const std::string& content, std::size_t start, std::size_t stop, bool fused) {
  if (content.empty() || (fused && (start > 1 || stop > 0)))
    refuse("decoder", "Strip, of more than a text's first character");
  return [=](std::string token, bool first) {
    for (std::size_t n = 0; n < start && (first || !fused) && token.starts_with(content); ++n)
      token.erase(0, content.size());
    for (std::size_t n = 0; n < stop && token.ends_with(content); ++n) token.resize(token.size() - content.size());
    return token;
  };
}

Decoder::Step joining_word_pieces(const std::string& prefix, bool clean_up) {
  return [=](std::string token, bool first) {
    if (!first) token = token.starts_with(prefix) ? token.substr(prefix.size()) : ' ' + token;
    return clean_up ? without_inner_spaces(std::move(token)) : token;
  };
}

Decoder::Step restoring_spaces(const std::string& space, bool has_prefix) {
  if (space.empty()) refuse("decoder", "Metaspace, without a replacement");
  return
      [=](const std::string& token, bool first) { return replace_all(token, space, first && has_prefix ? "" : " "); };
}

}  // namespace

std::string without_inner_spaces(std::string text) {
  for (const std::string_view spaced : {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"})
    text = replace_all(text, spaced, trim(spaced));
  return text;
}

Decoder::Decoder(const nlohmann::json& part) {
  if (part.is_null())
    steps_.emplace_back([](const std::string& token, bool first) { return first ? token : ' ' + token; });
  // After some steps, the next would see several tokens as one.
  bool fused = false, has_bytes = false;
  for (const nlohmann::json* pointer : steps_of(part, "decoders")) {
    const nlohmann::json& step = *pointer;
    const std::string type = step.at("type");
    if (type == "Fuse") {
      fused = true;
    } else if (type == "Strip" && (fused || !has_bytes)) {
      steps_.push_back(stripping_token(step.at("content"), step.at("start"), step.at("stop"), fused));
    } else if (fused || has_bytes) {
      refuse("decoder", type + ", after one that joins tokens");
    } else if (type == "ByteLevel") {
      steps_.emplace_back(
          [](const std::string& token, bool /*first*/) { return byte_level_bytes(token).value_or(token); });
      fused = true;
    } else if (type == "ByteFallback") {
      steps_.emplace_back(from_byte_fallback);
      has_bytes = true;
    } else if (type == "Replace") {
      steps_.push_back(replacing_in_token(pattern_of(step), step.at("content")));
    } else if (type == "WordPiece") {
      steps_.push_back(joining_word_pieces(step.at("prefix"), step.value("cleanup", true)));
    } else if (type == "Metaspace") {
      steps_.push_back(restoring_spaces(step.at("replacement"), prepend_scheme_of(step) != "never"));
    } else {
      refuse("decoder", type);
    }
  }
}

std::string Decoder::bytes(std::string spelling, bool first) const {
  for (const Step& step : steps_) spelling = step(std::move(spelling), first);
  return spelling;
}

}  // namespace heed::pipeline
