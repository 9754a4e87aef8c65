#include "text_input.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include <heed/error.hpp>

#include "data/documents.hpp"
#include "data/records.hpp"
#include "output.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::cli {

Option input_option() {
  return file("input", "Read a text from each line of this file, or each record of a table or JSON; - is stdin")
      .or_letter('i')
      .repeatable();
}

Option input_column_option() {
  return text("columns", "NAME",
              "The column of --input that holds the texts, by name or number from 1; 0 for whole lines");
}

Option encoding_option() {
  return text("encoding", "NAME", "The encoding of input files, such as windows-1252 (default: detected)");
}

Option whole_option() { return flag("whole", "Treat all of the input as one text, with its line breaks"); }

ReadOptions read_options(const Arguments& arguments) {
  return {.encoding = arguments.optional_text("encoding").value_or(""), .warn = warn};
}

void drop_blank_surplus(std::vector<std::string>& lines, std::size_t wanted) {
  while (lines.size() > wanted && is_blank(lines.back())) lines.pop_back();
}

TextInput::TextInput(const Arguments& arguments, const std::string& file)
    : files_{file}, options_(read_options(arguments)), operands_(Operands::by_line) {
  if (arguments.declares("minus")) column_ = arguments.optional_text("columns").value_or("");
}

TextInput::TextInput(const Arguments& arguments, Operands operands)
    : column_(arguments.optional_text("columns").value_or("")), options_(read_options(arguments)), operands_(operands) {
  if (arguments.operands().empty() || arguments.operands() == std::vector<std::string>{"-"}) {
    files_ = arguments.has("input") ? arguments.all("input") : std::vector<std::string>{"-"};
    if (arguments.declares("whole") && arguments.has("whole")) {
      arguments.at_most_one_of({"whole", "columns"});
      read_whole();
      return;
    }
    is_typed_ = files_ == std::vector<std::string>{"-"} && isatty(STDIN_FILENO) != 0;
    if (is_typed_) column_ = no_columns;
    // A file that cannot be opened is told of before any work. Telling the format of a pipe would wait for its text.
    for (const std::string& path : files_) {
      if (std::error_code absent; path != "-" && !std::filesystem::is_other(path, absent))
        static_cast<void>(TextStream(path, options_));
    }
    return;
  }
  if (arguments.has("columns")) throw UsageError("--columns picks from a table; give one with --input");
  if (arguments.has("input")) throw UsageError("give the text either on the command line or by --input, not both");
  for (const std::string& operand : arguments.operands()) {
    if (!is_utf8(operand)) {
      throw UsageError(location(sentences_.size() + 1) +
                       " is not UTF-8; put it in a file, and use --input and --encoding");
    }
    if (std::error_code absent;
        operand.find_first_of("./") != std::string::npos && std::filesystem::is_regular_file(operand, absent)) {
      warn(fmt::format("{0} is taken as the text itself; to read the file, pass --input {0}", operand));
    }
    if (operands == Operands::whole) {
      sentences_.push_back(operand);
      continue;
    }
    std::istringstream lines(operand.ends_with('\n') ? operand : operand + '\n');
    for (std::string line; std::getline(lines, line);) sentences_.push_back(line);
  }
}

void TextInput::read_whole() {
  for (const std::string& path : std::exchange(files_, {})) {
    const auto add = [&](std::string_view part, bool starts_text) {
      std::string& text = starts_text ? sentences_.emplace_back() : sentences_.back();
      if (text.size() + part.size() > max_line_bytes)
        throw Error(fmt::format("{}: the text is longer than {} MiB", path == "-" ? "standard input" : path,
                                max_line_bytes >> 20));
      text += part;
    };
    for_each_document({{path}, std::string(no_columns)}, options_, {.text = add, .ends_at_markers = false});
  }
}

bool TextInput::next(std::string& line) {
  for (; file_ < files_.size(); ++file_) {
    if (!reader_) reader_.emplace(files_[file_], column_, options_);
    if (!reader_->next(line)) {
      reader_.reset();
      continue;
    }
    const Stretch here{++taken_, file_, reader_->line_number()};
    if (stretches_.empty() || stretches_.back().file != file_ ||
        here.first_line - stretches_.back().first_line != here.first_text - stretches_.back().first_text)
      stretches_.push_back(here);
    if (operands_ == Operands::by_line && line.find('\n') != std::string::npos)
      line = replace_all(replace_all(line, "\r\n", " "), "\n", " ");
    return true;
  }
  if (taken_ >= sentences_.size()) return false;
  line = std::move(sentences_[taken_++]);
  return true;
}

std::vector<std::string> TextInput::next_window(std::size_t most) {
  if (is_typed_) std::fputs("> ", stderr);
  std::vector<std::string> lines;
  std::size_t bytes = 0;
  for (std::string line; next(line); line.clear()) {
    bytes += line.size();
    lines.push_back(std::move(line));
    if (is_typed_ || lines.size() == most || bytes >= 1U << 20U || !ready()) break;
  }
  if (is_typed_ && lines.empty()) std::fputs("\n", stderr);
  return lines;
}

bool TextInput::ready() { return !reader_ || reader_->ready(); }

std::optional<double> TextInput::fraction_read() const {
  if (files_.empty()) return static_cast<double>(taken_) / static_cast<double>(sentences_.size());
  const std::optional<double> of_file = reader_ ? reader_->fraction_read() : 0;
  if (!of_file) return std::nullopt;
  return (static_cast<double>(file_) + *of_file) / static_cast<double>(files_.size());
}

std::string TextInput::location(std::size_t text) const {
  if (files_.empty()) return fmt::format("sentence {}", text);
  const auto after = std::ranges::upper_bound(stretches_, text, {}, &Stretch::first_text);
  const Stretch stretch = after == stretches_.begin() ? Stretch{1, 0, 1} : after[-1];
  const std::string& path = files_[stretch.file];
  return fmt::format("{}:{}", path == "-" ? "standard input" : path, stretch.first_line + text - stretch.first_text);
}

}  // namespace heed::cli
