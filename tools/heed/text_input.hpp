// Where a subcommand's text comes from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/lines.hpp"
#include "options/command.hpp"

namespace heed::cli {

Option input_option();
Option encoding_option();
Option whole_option();

/// `--encoding`, with warnings going to stderr.
ReadOptions read_options(const Arguments& arguments);

/// Takes blank lines off the end while there are more than `wanted` lines.
void drop_blank_surplus(std::vector<std::string>& lines, std::size_t wanted);

/// What becomes of an operand with line breaks.
enum class Operands { by_line, whole };

/// A translation model reads sentences, and any other model whole texts.
inline Operands operands_for(Family family) {
  return family == Family::encoder_decoder ? Operands::by_line : Operands::whole;
}

/// The lines of the operands, or else of `--input`, or else of stdin. The command declares `--input` and `--encoding`.
/// With `--whole`, all of the input is one text.
class TextInput {
 public:
  /// Throws UsageError if there are both operands and `--input`.
  explicit TextInput(const Arguments& arguments, Operands operands = Operands::by_line);

  /// False at the end.
  bool next(std::string& line);
  /// Waits for one line, and then takes up to `most` or a megabyte of what is there already, so that a line that comes
  /// alone is answered at once. It prompts a person who types. Empty at the end.
  std::vector<std::string> next_window(std::size_t most);
  /// Whether `next` would return without waiting for input.
  bool ready();
  /// Whether a person is typing the lines at a terminal.
  bool is_typed() const { return is_typed_; }
  /// The share of the input that has been handed over, if its size is known.
  std::optional<double> fraction_read() const;
  /// For messages: "test.en:12", or "sentence 2" for an operand. Lines count from 1.
  std::string location(std::size_t line) const;

 private:
  std::optional<LineReader> reader_;
  std::vector<std::string> sentences_;
  std::size_t taken_ = 0;
  bool is_typed_ = false;
};

}  // namespace heed::cli
