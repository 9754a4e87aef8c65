#include <utf8proc.h>

#include <array>
#include <nlohmann/json.hpp>

#include "support/printable.hpp"
#include "support/words.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/sentencepiece/piece_proto.hpp"

namespace heed::pipeline {
namespace {

constexpr std::size_t most_growth = 32;

Normalizer::Step replacing(const Pattern& pattern, const std::string& content) {
  return [=](TextView text, AlignedText& result) {
    pattern.partition(text.bytes, [&](Range range, bool is_match) {
      const auto [begin, end] = range;
      if (!is_match) return result.append(text.slice(begin, end));
      const std::size_t first = std::min(begin, text.size() - 1);  // an empty match borrows a neighbour's place
      result.append(content, text.slice(first, std::max(end, first + 1)));
    });
  };
}

Normalizer::Step replacing(std::string_view regex, const std::string& content) {
  return replacing(Pattern::regex(regex), content);
}

/// Whether normalisation can join the character to the one before it, or move it past that.
bool continues_cluster(char32_t code) {
  if (code < 0x300) return false;
  std::array<utf8proc_int32_t, 32> parts{};
  int unused = 0;
  utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(),
                          static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT), &unused);
  const auto category = utf8proc_category(parts[0]);
  const bool is_hangul_vowel_or_final = parts[0] >= 0x1160 && parts[0] <= 0x11FF;
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC || is_hangul_vowel_or_final;
}

/// It goes cluster by cluster, so that offsets stay exact.
Normalizer::Step normal_form(bool compose, bool compatible) {
  return [=](TextView text, AlignedText& result) {
    std::size_t begin = 0, end = 0;
    const auto flush = [&] {
      const TextView cluster = text.slice(begin, end);
      begin = end;
      if (cluster.size() <= 1) return result.append(cluster);
      result.append(normalized(cluster.bytes, compose, compatible), cluster);
    };
    text.each_character([&](char32_t code, TextView character) {
      if (!continues_cluster(code)) flush();
      end += character.size();
    });
    flush();
  };
}

void lowercase(TextView text, AlignedText& result) {
  text.each_character([&](char32_t code, TextView character) {
    std::string lower;
    append_utf8(lower, utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
    result.append(code == U'İ' ? "i\u0307" : lower, character);
  });
}

void space_out_chinese(TextView text, AlignedText& result) {
  static constexpr std::array<std::pair<char32_t, char32_t>, 7> blocks{{{0x3400, 0x4DBF},
                                                                        {0x4E00, 0x9FFF},
                                                                        {0xF900, 0xFAFF},
                                                                        {0x20000, 0x2A6DF},
                                                                        {0x2A700, 0x2B81F},
                                                                        {0x2B920, 0x2CEAF},
                                                                        {0x2F800, 0x2FA1F}}};
  text.each_character([&](char32_t code, TextView character) {
    bool is_chinese = false;
    for (const auto& [first, last] : blocks) is_chinese |= code >= first && code <= last;
    if (!is_chinese) return result.append(character);
    result.append(' ' + std::string(character.bytes) + ' ', character);
  });
}

Normalizer::Step stripping(bool left, bool right) {
  return [=](TextView text, AlignedText& result) {
    const std::string_view kept = trim(text.bytes);
    if (kept.empty()) return result.append(left || right ? TextView() : text);
    const std::size_t begin = kept.data() - text.bytes.data();
    result.append(text.slice(left ? begin : 0, right ? begin + kept.size() : text.size()));
  };
}

Normalizer::Step prepending(const std::string& prefix) {
  return [=](TextView text, AlignedText& result) {
    result.append(prefix, text.slice(0, 1));
    result.append(text);
  };
}

std::string decoded_base64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const std::size_t value = digits.find(digit);
    if (value == std::string_view::npos) throw Error("the normalizer's character map is not Base64");
    bits = bits << 6 | static_cast<unsigned>(value);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

/// SentencePiece's rules as `tokenizers` applies them: to a short grapheme as a whole, or else to each character.
Normalizer::Step precompiled(const std::string& map) {
  check_character_map(map);
  return [=](TextView text, AlignedText& result) {
    constexpr std::size_t longest_whole_grapheme = 5;
    for (const std::string_view bytes : graphemes(text.bytes)) {
      const std::size_t begin = bytes.data() - text.bytes.data();
      const TextView grapheme = text.slice(begin, begin + bytes.size());
      if (const auto rule = bytes.size() <= longest_whole_grapheme ? shortest_rule(map, bytes) : std::nullopt) {
        result.append(*rule, grapheme);
        continue;
      }
      grapheme.each_character([&](char32_t /*code*/, TextView character) {
        result.append(shortest_rule(map, character.bytes).value_or(character.bytes), character);
      });
    }
  };
}

std::vector<Normalizer::Step> bert_steps(const nlohmann::json& step) {
  std::vector<Normalizer::Step> steps;
  if (step.value("clean_text", true)) {
    steps.push_back(replacing(R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}])", ""));
    steps.push_back(replacing(R"((?! )\s)", " "));
  }
  if (step.value("handle_chinese_chars", true)) steps.emplace_back(space_out_chinese);
  const bool lowers = step.value("lowercase", true);
  if (const nlohmann::json strips = step.value("strip_accents", nlohmann::json());
      strips.is_null() ? lowers : strips.get<bool>()) {
    steps.push_back(normal_form(false, false));
    steps.push_back(replacing(R"(\p{Mn})", ""));
  }
  if (lowers) steps.emplace_back(lowercase);
  return steps;
}

std::vector<Normalizer::Step> normalizer_steps(const nlohmann::json& step) {
  const std::string type = step.at("type");
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD")
    return {normal_form(type.back() == 'C', type[2] == 'K')};
  if (type == "Lowercase") return {lowercase};
  if (type == "StripAccents") return {replacing(R"(\p{M})", "")};
  if (type == "Strip") return {stripping(step.at("strip_left"), step.at("strip_right"))};
  if (type == "Replace") return {replacing(pattern_of(step), step.at("content").get<std::string>())};
  if (type == "Prepend") return {prepending(step.at("prepend").get<std::string>())};
  if (type == "BertNormalizer") return bert_steps(step);
  if (type != "Precompiled") refuse("normalizer", type);
  const nlohmann::json& map = step.at("precompiled_charsmap");
  return {precompiled(map.is_null() ? "" : decoded_base64(map.get_ref<const std::string&>()))};
}

}  // namespace

Normalizer::Normalizer(const nlohmann::json& part) {
  for (const nlohmann::json* listed : steps_of(part, "normalizers"))
    for (Step& step : normalizer_steps(*listed)) steps_.push_back(std::move(step));
}

TextView Normalizer::apply(TextView text, AlignedText& buffer) const {
  const std::size_t limit = most_growth * (text.size() + 32);
  for (const Step& step : steps_) {
    if (text.size() == 0) break;
    AlignedText result(limit);
    step(text, result);
    buffer = std::move(result);
    text = buffer.view();
  }
  return text;
}

}  // namespace heed::pipeline
