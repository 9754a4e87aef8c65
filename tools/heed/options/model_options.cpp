#include "options/model_options.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "output.hpp"
#include "store/model_folder.hpp"
#include "support/attention_names.hpp"
#include "support/limits.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"

namespace heed::cli {
namespace {

std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool is_index(const std::string& text) { return whole_number<int>(text) >= 0; }

/// The model checks that the layer and head exist.
void add_heads(const std::string& name, int count, std::vector<HeadId>& heads) {
  const std::vector<std::string> parts = split_at(':', name);
  const auto kind =
      std::ranges::find_if(attention_kinds, [&](AttentionKind each) { return name_of(each) == parts[0]; });
  if (kind == attention_kinds.end() || parts.size() < 2 || parts.size() > 3 ||
      !std::all_of(parts.begin() + 1, parts.end(), is_index)) {
    throw UsageError(fmt::format(
        "--ablate takes KIND:LAYER:HEAD or KIND:LAYER, as in cross:2:1, not '{}'; KIND is encoder, decoder or cross",
        name));
  }
  const int layer = std::stoi(parts[1]);
  if (parts.size() == 3) return heads.push_back({*kind, layer, std::stoi(parts[2])});
  for (int head = 0; head < count; ++head) heads.push_back({*kind, layer, head});
}

template <class Model>
Model load_one_stack(const Arguments& arguments) {
  Model model(arguments.text("model"), load_options(arguments));
  model.ablate(ablated_heads(arguments, model.heads()));
  return model;
}

}  // namespace

Option model_option() {
  Option option = text("model", "MODEL", "A heed or Hugging Face folder, or the hub name of a pulled model");
  option.takes = Takes::model;
  return option.or_letter('m');
}

Option ensemble_option() {
  return flag("ensemble", "Use every translation --model that is given, and average their probabilities");
}

Option precision_option() {
  return choice("precision", {"float32", "int8"}, "Arithmetic of the matrix products").by_default("float32");
}

Option prefix_option() {
  return text("prefix", "TEXT", "Put this before each source, such as \"translate English to German:\" for T5");
}

Option ablate_option() {
  return text("ablate", "HEADS",
              "Switch heads off: KIND:LAYER:HEAD, or KIND:LAYER for a whole layer, with commas between several. KIND "
              "is encoder, decoder or cross; numbers start at 0")
      .repeatable();
}

Option beam_option() {
  return integer("beam", "Beam width; 1 is greedy search (default: the model's own, or 5)", 1, limits::beam);
}

Option length_penalty_option() {
  return number("length-penalty",
                "Rank by log probability / tokens^X; higher favours longer output (default: the model's own, or 1)",
                -limits::length_penalty, limits::length_penalty);
}

Option quiet_option(std::string help) { return flag("quiet", std::move(help)).or_letter('q'); }

std::vector<HeadId> ablated_heads(const Arguments& arguments, int count) {
  std::vector<HeadId> heads;
  if (!arguments.declares("ablate")) return heads;
  for (const std::string& list : arguments.all("ablate")) {
    for (const std::string& name : split_at(',', list)) add_heads(name, count, heads);
  }
  return heads;
}

LoadOptions load_options(const Arguments& arguments) {
  const bool int8 = arguments.declares("precision") && arguments.text("precision") == "int8";
  return {arguments.threads(), int8 ? Precision::int8 : Precision::float32};
}

Family family_of(const Arguments& arguments) { return model_family(arguments.text("model")); }
TextModel load_text_model(const Arguments& arguments) { return load_one_stack<TextModel>(arguments); }
LanguageModel load_language_model(const Arguments& arguments) { return load_one_stack<LanguageModel>(arguments); }

Translator load_translator(const Arguments& arguments) {
  const std::vector<std::string> models =
      arguments.is_ensemble() ? arguments.all("model") : std::vector{arguments.text("model")};
  Translator translator = Translator::ensemble(models, load_options(arguments));
  if (arguments.declares("beam"))
    for (const std::string& warning : translator.warnings()) warn(warning);
  return translator;
}

Conditions conditions_from(const Arguments& arguments, const Translator& translator) {
  Conditions conditions;
  if (arguments.declares("prefix")) conditions.prefix = arguments.optional_text("prefix");
  if (!is_utf8(conditions.prefix.value_or(""))) throw UsageError("--prefix is not UTF-8");
  conditions.ablated = ablated_heads(arguments, translator.heads());
  return conditions;
}

Progress::Style progress_style(const Arguments& arguments) {
  return arguments.has("quiet") ? Progress::Style::silent : Progress::natural_style();
}

}  // namespace heed::cli
