#include "text_input.hpp"

#include <unistd.h>

#include <filesystem>
#include <sstream>

#include <fmt/core.h>

#include <heed/error.hpp>

#include "output.hpp"
#include "support/utf8.hpp"
#include "data/documents.hpp"
#include "support/words.hpp"

namespace heed::cli {

Option input_option() { return file("input", "Read one sentence a line from this file; - is stdin").or_letter('i'); }

Option encoding_option() {
  return text("encoding", "NAME", "The encoding of input files, such as windows-1252 (default: told from the content)");
}

Option whole_option() { return flag("whole", "Take all of the input for one text, with its line breaks"); }

ReadOptions read_options(const Arguments& arguments) {
  return {.encoding = arguments.optional_text("encoding").value_or(""), .warn = warn};
}

void drop_blank_surplus(std::vector<std::string>& lines, std::size_t wanted) {
  while (lines.size() > wanted && is_blank(lines.back())) lines.pop_back();
}

TextInput::TextInput(const Arguments& arguments, Operands operands) {
  if (arguments.operands().empty() || arguments.operands() == std::vector<std::string>{"-"}) {
    const std::string path = arguments.optional_text("input").value_or("-");
    if (arguments.declares("whole") && arguments.has("whole")) {
      sentences_ = read_documents({{path}}, read_options(arguments));
      return;
    }
    reader_.emplace(path, read_options(arguments));
    is_typed_ = path == "-" && isatty(STDIN_FILENO) != 0;
    return;
  }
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

bool TextInput::next(std::string& line) {
  if (reader_) return reader_->next(line);
  if (taken_ == sentences_.size()) return false;
  line = sentences_[taken_++];
  return true;
}

std::vector<std::string> TextInput::next_window(std::size_t most) {
  if (is_typed_) std::fputs("> ", stderr);
  std::vector<std::string> lines;
  std::size_t bytes = 0;
  for (std::string line; next(line);) {
    bytes += line.size();
    lines.push_back(line);
    if (is_typed_ || lines.size() == most || bytes >= 1U << 20U || !ready()) break;
  }
  if (is_typed_ && lines.empty()) std::fputs("\n", stderr);
  return lines;
}

bool TextInput::ready() { return !reader_ || reader_->ready(); }

std::optional<double> TextInput::fraction_read() const {
  return reader_ ? reader_->fraction_read() : static_cast<double>(taken_) / static_cast<double>(sentences_.size());
}

std::string TextInput::location(std::size_t line) const {
  return reader_ ? fmt::format("{}:{}", reader_->name(), line) : fmt::format("sentence {}", line);
}

}  // namespace heed::cli
