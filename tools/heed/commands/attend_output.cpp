#include "commands/attend_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <heed/error.hpp>

#include "options/inspect_options.hpp"
#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed::cli {
namespace {

/// Of the formats that are held in memory until the end.
constexpr std::size_t most_mebibytes = 1024;

}  // namespace

std::string attend_format(const Arguments& arguments) {
  if (arguments.has("format")) return arguments.text("format");
  if (arguments.optional_text("output").value_or("-") == "-") return "text";
  const std::string extension = output_extension(arguments);
  if (extension == ".txt") return "text";
  if (extension == ".jsonl") return "json";
  if (extension == ".htm") return "html";
  for (const char* known : {".json", ".html", ".svg", ".safetensors"}) {
    if (extension == known) return extension.substr(1);
  }
  throw UsageError(fmt::format(
      "the name {} does not tell the format; end it in .txt, .json, .html, .svg or .safetensors, or pass --format",
      arguments.text("output")));
}

AttendOutput::AttendOutput(const Arguments& arguments, AttendRequest request)
    : format_(attend_format(arguments)),
      request_(std::move(request)),
      destination_(arguments),
      style_{terminal_width(), colours_for(arguments, is_terminal()), arguments.has("numbers")} {
  if (format_ == "safetensors" && destination_.path().empty())
    throw UsageError("--format safetensors needs --output FILE");
}

void AttendOutput::add(const AttentionMaps& maps) {
  const bool is_data = format_ == "json" || format_ == "safetensors";
  // Data keeps one entry for each line of the input; a picture of a blank line would show nothing.
  if (!is_data && is_blank(maps.source_text)) return;
  if (format_ == "json") {
    destination_.write(inspect::attention_json(maps, request_.kinds, request_.view));
  } else if (format_ == "safetensors") {
    tensors_.add(maps, request_.kinds, request_.view);
  } else if (format_ == "html") {
    page_.add(maps, request_.kinds, request_.view, request_.selection);
  } else {
    const bool one_stack = inspect::has_one_stack(maps);
    std::string text = sentences_ > 0 ? "\n" : "";
    text += one_stack ? inspect::draw_text(maps.source_text, style_)
                      : inspect::draw_sentences(maps.source_text, maps.target_text, style_);
    for (const AttentionKind kind : request_.kinds) {
      const inspect::Figure figure =
          inspect::make_figure(inspect::make_view(maps, kind, request_.view), request_.selection);
      if (format_ == "svg")
        sheet_.add(figure, one_stack ? maps.source_text : maps.source_text + " → " + maps.target_text);
      if (format_ == "text") text += "\n" + inspect::draw_figure(figure, style_);
    }
    if (format_ == "text") destination_.write(text);
  }
  ++sentences_;
  if (sheet_.bytes() + page_.bytes() + tensors_.bytes() > most_mebibytes << 20) {
    throw Error(fmt::format(
        "the output would pass the limit of {} MiB; give fewer sentences or one --kind, or use --format json",
        most_mebibytes));
  }
}

void AttendOutput::finish() {
  if (sentences_ == 0 && format_ != "json")
    throw Error("there is no sentence to show; pass TEXT, --input or lines on stdin");
  if (format_ == "safetensors") return tensors_.write(destination_.path());
  if (format_ == "svg") destination_.write(sheet_.document());
  if (format_ == "html") destination_.write(page_.document());
  destination_.commit();
}

}  // namespace heed::cli
