// What the steps share, and the post-processor.
#include "tokenize/pipeline/steps.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "support/printable.hpp"

namespace heed::pipeline {
namespace {

constexpr std::size_t most_steps = 32;
constexpr std::size_t most_template_items = 64;

/// A byte that prints in Latin-1 stands for itself, and the others take the characters from U+0100 on.
struct ByteAlphabet {
  ByteAlphabet() {
    bytes.fill(-1);
    char32_t spare = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      const char32_t code = prints ? byte : spare++;
      append_utf8(spellings[byte], code);
      bytes[code] = byte;
    }
  }

  static const ByteAlphabet& get() {
    static const ByteAlphabet alphabet;
    return alphabet;
  }

  std::array<std::string, 0x100> spellings;
  std::array<int, 0x200> bytes{};
};

std::vector<PostProcessor::Item> template_items(const nlohmann::json& step, const char* name, int sequences) {
  std::vector<PostProcessor::Item> items;
  std::array<int, 2> uses{};
  for (const nlohmann::json& item : step.at(name)) {
    const bool is_text = item.contains("Sequence");
    const nlohmann::json& fields = item.at(is_text ? "Sequence" : "SpecialToken");
    const std::string id = fields.at("id");
    if (is_text) {
      items.push_back({id == "A" ? 0 : 1, fields.at("type_id")});
      ++uses[items.back().sequence];
    } else {
      for (const nlohmann::json& token : step.at("special_tokens").at(id).at("ids"))
        items.push_back({-1, fields.at("type_id"), token});
    }
    if (items.size() > most_template_items)
      throw Error(fmt::format("the post-processor's template has more than {} items", most_template_items));
  }
  if (uses != std::array{1, sequences - 1})
    throw Error(fmt::format("the post-processor's template '{}' does not hold each text once", name));
  return items;
}

}  // namespace

std::vector<const nlohmann::json*> steps_of(const nlohmann::json& part, const char* list) {
  if (part.is_null()) return {};
  if (part.at("type") != "Sequence") return {&part};
  std::vector<const nlohmann::json*> steps;
  for (const nlohmann::json& member : part.at(list)) {
    for (const nlohmann::json* step : steps_of(member, list)) steps.push_back(step);
    if (steps.size() > most_steps) throw Error(fmt::format("there are more than {} {}", most_steps, list));
  }
  return steps;
}

void refuse(std::string_view part, std::string_view name) {
  throw Error(fmt::format("heed does not support the {} '{:.60}'", part, printable(name)));
}

Pattern pattern_of(const nlohmann::json& step) {
  const nlohmann::json& pattern = step.at("pattern");
  return pattern.contains("Regex") ? Pattern::regex(pattern["Regex"].get<std::string>())
                                   : Pattern::literal(pattern.at("String").get<std::string>());
}

std::string prepend_scheme_of(const nlohmann::json& step) {
  std::string scheme = step.value("prepend_scheme", step.value("add_prefix_space", true) ? "always" : "never");
  if (scheme != "always" && scheme != "first" && scheme != "never") refuse("prepend_scheme", scheme);
  return scheme;
}

std::string_view byte_level_spelling(char byte) {
  return ByteAlphabet::get().spellings[static_cast<unsigned char>(byte)];
}

std::optional<std::string> byte_level_bytes(std::string_view spelling) {
  const auto& table = ByteAlphabet::get().bytes;
  std::string bytes;
  while (!spelling.empty()) {
    const char32_t code = take_character(spelling).code;
    if (code >= table.size() || table[code] < 0) return std::nullopt;
    bytes += static_cast<char>(table[code]);
  }
  return bytes;
}

PostProcessor::PostProcessor(const nlohmann::json& part) {
  int templates = 0;
  for (const nlohmann::json* pointer : steps_of(part, "processors")) {
    const nlohmann::json& step = *pointer;
    const std::string type = step.at("type");
    if (type == "ByteLevel" || type == "RobertaProcessing") {
      trims_offsets |= step.value("trim_offsets", true);
      has_prefix_space = step.value("add_prefix_space", true);
    }
    if (type == "ByteLevel") continue;
    if (++templates > 1) refuse("second post-processor", type);
    if (type == "TemplateProcessing") {
      single = template_items(step, "single", 1);
      pair = template_items(step, "pair", 2);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      const Token cls = step.at("cls").at(1), sep = step.at("sep").at(1);
      pair = single = {{-1, 0, cls}, {0, 0}, {-1, 0, sep}};
      const int second_type = type == "BertProcessing" ? 1 : 0;
      if (type == "RobertaProcessing") pair.push_back({-1, 0, sep});
      pair.push_back({1, second_type});
      pair.push_back({-1, second_type, sep});
    } else {
      refuse("post-processor", type);
    }
  }
}

}  // namespace heed::pipeline
