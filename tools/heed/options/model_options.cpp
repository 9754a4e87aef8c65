#include "options/model_options.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "output.hpp"
#include "store/model_folder.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

std::vector<std::string> model_names(const Arguments& arguments) {
  return arguments.is_ensemble() ? arguments.all("model") : std::vector{arguments.text("model")};
}

ConditionedModel load_with(const Arguments& arguments, const LoadOptions& options) {
  const auto family = {family_of(arguments)};
  return conditioned(arguments,
                     ConditionedModel(std::make_shared<LoadedModel>(model_names(arguments), family, options)));
}

}  // namespace

Option model_option() {
  Option option =
      text("model", "MODEL", "A heed or Hugging Face folder, a GGUF file, or the hub name of a pulled model");
  option.takes = Takes::model;
  return option.or_letter('m');
}

Option ensemble_option() {
  return flag("ensemble", "Use every --model that is given, and average their probabilities");
}

Option precision_option() {
  return choice("precision", {"float32", "int8", "int4"},
                "Arithmetic of the matrix products (default: float32, or a GGUF file's own)");
}

Option device_option() {
  return text("device", "auto|cpu|cuda[:N]|checked",
              "Where to compute: auto is the CPU, cuda an NVIDIA GPU, and checked a slow device for tests")
      .offering({"auto", "cpu", "cuda", "checked"})
      .by_default("auto");
}

Option prefix_option() {
  return text("prefix", "TEXT", "Put this before each source, such as \"translate English to German:\" for T5")
      .only_for({Family::encoder_decoder});
}

Option source_language_option() {
  return text("source-language", "CODE", "For NLLB, M2M100 or mBART, the source's language, such as eng_Latn")
      .only_for({Family::encoder_decoder});
}

Option target_language_option() {
  return text("target-language", "CODE", "The target's; a wrong code gets the list")
      .only_for({Family::encoder_decoder});
}

Option beam_option() {
  return integer("beam", "Beam width; 1 is greedy search (default: the model's own, or 5)", 1, limits::beam);
}

Option length_penalty_option() {
  return number("length-penalty",
                "Rank by log probability / tokens^X; higher favours longer output (default: the model's own, or 1)",
                -limits::length_penalty, limits::length_penalty);
}

Option no_repeat_ngram_option() {
  return integer("no-repeat-ngram", "Let no run of N tokens occur twice; 0 allows any (default: the model's own, or 0)",
                 0, limits::tokens);
}

Option repetition_penalty_option() {
  return number("repetition-penalty",
                "Above 1, make a token less likely once it is in the text (default: the model's own, or 1)",
                1 / limits::repetition_penalty, limits::repetition_penalty);
}

Option min_p_option() {
  return number("min-p",
                "Draw among the tokens at least this share as likely as the likeliest (default: the model's own, or 0)",
                0, 1);
}

Option stop_option() {
  return text("stop", "TEXT", "End before this text, in which \\n is a line break; repeat it for several").repeatable();
}

Option document_option() {
  return flag(
      "document",
      "Treat each line as a paragraph: translate it sentence by sentence, and keep indents, bullets, tags, URLs, "
      "placeholders and characters that the model lacks (default: if the model translates sentences)");
}

Option no_document_option() { return flag("no-document", "Give the model each line as it stands"); }

Option quiet_option(std::string help) { return flag("quiet", std::move(help)).or_letter('q'); }

LoadOptions load_options(const Arguments& arguments) {
  const auto given = [&](const char* name) {
    return arguments.declares(name) ? arguments.optional_text(name).value_or("") : "";
  };
  const std::string precision = given("precision");
  return {arguments.threads(),
          precision == "int8"   ? Precision::int8
          : precision == "int4" ? Precision::int4
                                : Precision::float32,
          arguments.text("device"),
          precision == "float32",
          given("source-language"),
          given("target-language")};
}

std::vector<std::string> stop_strings(const Arguments& arguments) {
  std::vector<std::string> stops = arguments.all("stop");
  for (std::string& stop : stops) stop = replace_all(stop, "\\n", "\n");
  return stops;
}

std::optional<bool> document_mode(const Arguments& arguments) {
  arguments.at_most_one_of({"document", "no-document"});
  if (!arguments.has("document") && !arguments.has("no-document")) return std::nullopt;
  return arguments.has("document");
}

Family family_of(const Arguments& arguments) {
  constexpr std::array names{"a translation model", "a language model", "an encoder"};
  const Family family = model_family(arguments.text("model"));
  for (const Option& option : arguments.options()) {
    if (option.families.empty() || !arguments.has(option.name) || std::ranges::count(option.families, family) > 0)
      continue;
    std::string wanted;
    for (const Family each : option.families)
      wanted.append(wanted.empty() ? "" : " or ").append(names[static_cast<int>(each)]);
    throw UsageError(fmt::format("--{} is for {}, and {} is {}", option.name, wanted, arguments.text("model"),
                                 names[static_cast<int>(family)]));
  }
  return family;
}

ConditionedModel load_model(const Arguments& arguments) { return load_with(arguments, load_options(arguments)); }

ConditionedModel load_model_to_explain(const Arguments& arguments) {
  LoadOptions options = load_options(arguments);
  options.dequantize = true;
  if (std::exchange(options.precision, Precision::float32) != Precision::float32)
    warn("predictions are explained in float32, whatever --precision says");
  return load_with(arguments, options);
}

LanguageModel load_language_model(const Arguments& arguments) {
  LanguageModel model = LanguageModel::ensemble(model_names(arguments), load_options(arguments));
  const Conditions conditions = conditioned(arguments, ConditionedModel(model)).conditions();
  model.ablate(conditions.ablated);
  model.intervene(conditions.interventions);
  return model;
}

Translator load_translator(const Arguments& arguments) {
  Translator translator = Translator::ensemble(model_names(arguments), load_options(arguments));
  if (arguments.declares("beam"))
    for (const std::string& warning : translator.warnings()) warn(warning);
  return translator;
}

Progress::Style progress_style(const Arguments& arguments) {
  return arguments.has("quiet") ? Progress::Style::silent : Progress::natural_style();
}

}  // namespace heed::cli
