#include "options/inspect_options.hpp"

#include <fmt/core.h>

#include <heed/error.hpp>

#include "destination.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "parallel_files.hpp"
#include "support/option_values.hpp"
#include "support/system.hpp"

namespace heed::cli {

Option kind_option(std::string help) { return choice("kind", {"cross", "encoder", "decoder", "all"}, std::move(help)); }

std::vector<AttentionKind> kinds_of(Family family, std::string_view name) {
  std::vector<AttentionKind> kinds = attention_kinds_of(family);
  const std::string_view own = name_of(kinds.front());
  std::erase_if(kinds, [&](AttentionKind kind) { return name != "all" && name != name_of(kind); });
  if (kinds.empty()) throw UsageError(fmt::format("this model has just {} attention; leave --kind out", own));
  return kinds;
}

Option colour_option() {
  return choice("color", {"auto", "always", "never"}, "auto is colour on a terminal, unless NO_COLOR is set")
      .by_default("auto");
}

inspect::ColourDepth colours_for(const Arguments& arguments, bool is_seen) {
  const inspect::ColourDepth depth = inspect::colour_depth_of(environment("TERM"), environment("COLORTERM"));
  const std::string& wish = arguments.text("color");
  if (wish == "always") return std::max(depth, inspect::ColourDepth::indexed);
  return wish == "auto" && is_seen && environment("NO_COLOR").empty() ? depth : inspect::ColourDepth::none;
}

inspect::Weighting weighting_from(const Arguments& arguments) {
  const auto& names = inspect::weighting_names;
  return static_cast<inspect::Weighting>(std::ranges::find(names, arguments.text("weights")) - names.begin());
}

std::vector<Option> reading_options() {
  return joined(
      {{encoding_option(), pair_option(), chat_option(), system_option(), reply_option()}, running_options()});
}

std::vector<Option> running_options() {
  return {prefix_option(),      source_language_option(), target_language_option(), ablate_option(),
          ablate_mean_option(), steer_option(),           precision_option(),       device_option()};
}

Option answer_option(std::string help) { return text("answer", "TOKEN", std::move(help)); }

Option versus_option() {
  return text("versus", "TOKEN", "Subtract the logit or probability of this token, set or class from the answer's");
}

Option after_option() {
  return text("after", "TEXT", "For a translation model, the start of the translation; give one for each text")
      .repeatable()
      .only_for({Family::encoder_decoder});
}

Option theme_option() { return choice("theme", {"light", "dark"}, "Of a figure (default: light)"); }

inspect::CorpusListener corpus_listener(const Arguments& arguments, std::size_t pairs, Progress& progress) {
  return {
      [&progress, pairs](std::size_t done) {
        progress.update(static_cast<double>(done) / static_cast<double>(pairs), fmt::format("{} pairs", done));
      },
      [&](const TextPair& pair, const std::string& why) {
        progress.print(warning_line(fmt::format("{}, line {} is skipped: {}", source_file(arguments), pair.line, why)));
      }};
}

std::string output_format(const Arguments& arguments, const std::vector<std::string>& known) {
  if (arguments.has("format")) return arguments.text("format");
  if (arguments.optional_text("output").value_or("-") == "-") return "text";
  const std::string extension = output_extension(arguments);
  if (extension == ".txt") return "text";
  std::string endings = ".txt";
  for (const std::string& format : known) {
    const std::string usual = fmt::format(".{}", format);
    if (extension == usual || (format == "json" && extension == ".jsonl") || (format == "html" && extension == ".htm"))
      return format;
    endings += (format == known.back() ? " or " : ", ") + usual;
  }
  throw UsageError(fmt::format("the name {} does not tell the format; end it in {}, or pass --format",
                               arguments.text("output"), endings));
}

inspect::Pick pick_from(const Arguments& arguments, std::string_view name, bool allows_all) {
  if (!arguments.has(name)) return {};
  const std::string& value = arguments.text(name);
  if (value == "mean") return {inspect::How::mean};
  if (value == "all" && allows_all) return {inspect::How::each};
  if (const auto index = whole_number<Index>(value); index >= 0) return {inspect::How::one, *index};
  throw UsageError(
      fmt::format("--{} takes a number from 0{} or mean, not '{}'", name, allows_all ? ", all" : "", value));
}

}  // namespace heed::cli
