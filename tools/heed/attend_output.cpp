#include "attend_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <heed/error.hpp>

#include "output.hpp"
#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed::cli {
namespace {

namespace fs = std::filesystem;

/// Of the formats that are held in memory until the end.
constexpr std::size_t most_mebibytes = 1024;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

ColourDepth colours_for(const Arguments& arguments) {
  const ColourDepth depth = colour_depth_of(variable("TERM"), variable("COLORTERM"));
  const std::string& wish = arguments.text("color");
  if (wish == "always") return std::max(depth, ColourDepth::indexed);
  const bool is_seen = !arguments.has("output") && stdout_is_terminal();
  return wish == "auto" && is_seen && variable("NO_COLOR").empty() ? depth : ColourDepth::none;
}

/// `--output` with links followed, once it is certain that replacing it loses nothing but an earlier output.
fs::path safe_output(const Arguments& arguments, std::string_view format) {
  const std::string& name = arguments.text("output");
  std::error_code unknown;
  if (!fs::exists(name, unknown)) return name;
  if (!fs::is_regular_file(name, unknown)) throw UsageError("--output " + name + " is not a regular file");
  const std::string input = arguments.optional_text("input").value_or("-");
  const bool reads_stdin = input == "-" && arguments.operands().empty();
  for (const std::string& read :
       {reads_stdin ? "/dev/stdin" : input, arguments.optional_text("target-file").value_or("")}) {
    if (fs::equivalent(name, read, unknown))
      throw UsageError("--output " + name + " is also the input; choose another name");
  }
  const bool is_data = format == "json" || format == "safetensors";
  if (is_data && fs::equivalent(fs::absolute(name).parent_path(), arguments.text("model"), unknown)) {
    throw UsageError("--output " + name + " would replace a file in the model's folder; choose another name");
  }
  return fs::canonical(name);
}

}  // namespace

std::string attend_format(const Arguments& arguments) {
  if (arguments.has("format")) return arguments.text("format");
  if (!arguments.has("output")) return "text";
  std::string extension = fs::path(arguments.text("output")).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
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

AttendOutput::AttendOutput(const Arguments& arguments, AttendView view)
    : format_(attend_format(arguments)),
      view_(std::move(view)),
      style_{terminal_width(), colours_for(arguments), arguments.has("numbers")} {
  if (arguments.has("output")) {
    path_ = safe_output(arguments, format_);
    file_.emplace(path_);
  } else if (format_ == "safetensors") {
    throw UsageError("--format safetensors needs --output");
  }
}

void AttendOutput::add(const AttentionMaps& maps) {
  const bool is_data = format_ == "json" || format_ == "safetensors";
  // Data keeps one entry for each line of the input; a picture of a blank line would show nothing.
  if (!is_data && is_blank(maps.source_text)) return;
  if (format_ == "json") {
    write(attention_json(maps, view_.kinds, view_.reading));
  } else if (format_ == "safetensors") {
    tensors_.add(maps, view_.kinds, view_.reading);
  } else if (format_ == "html") {
    page_.add(maps, view_.kinds, view_.reading, view_.selection);
  } else {
    std::string text = (sentences_ > 0 ? "\n" : "") + draw_sentences(maps.source_text, maps.target_text, style_);
    for (const AttentionKind kind : view_.kinds) {
      const Figure figure = make_figure(read_stack(maps, kind, view_.reading), view_.selection);
      if (format_ == "svg") sheet_.add(figure, maps.source_text + " → " + maps.target_text);
      if (format_ == "text") text += "\n" + draw_figure(figure, style_);
    }
    if (format_ == "text") write(text);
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
  if (format_ == "safetensors") return tensors_.write(path_);
  if (format_ == "svg") write(sheet_.document());
  if (format_ == "html") write(page_.document());
  if (file_) file_->commit();
}

void AttendOutput::write(std::string_view text) {
  if (file_) return file_->write(text);
  print(text);
  flush_output();
}

}  // namespace heed::cli
