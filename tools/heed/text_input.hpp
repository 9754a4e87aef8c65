// Where a subcommand's text comes from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/texts.hpp"
#include "options/command.hpp"

namespace heed::cli {

Option input_option();
/// For a command that has no `--data`, and so no `columns_option`.
Option input_column_option();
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

/// The operands, or else the lines or records of each `--input`, or else of stdin. The command declares `--input`,
/// `--columns` and `--encoding`.
/// With `--whole`, all of the input is one text.
class TextInput {
 public:
  /// Throws UsageError if there are both operands and `--input`.
  explicit TextInput(const Arguments& arguments, Operands operands = Operands::by_line);
  /// The texts of one file that another option names.
  TextInput(const Arguments& arguments, const std::string& file);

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
  /// For messages: "test.en:12", or "sentence 2" for an operand. Texts count from 1.
  std::string location(std::size_t text) const;

 private:
  /// From the text of this number on, texts stand on successive lines of one file.
  struct Stretch {
    std::size_t first_text, file, first_line;
  };

  void read_whole();

  std::vector<std::string> files_;
  std::string column_;
  ReadOptions options_;
  Operands operands_;
  std::size_t file_ = 0;  ///< the one that is being read
  std::optional<TextReader> reader_;
  std::vector<Stretch> stretches_;
  std::vector<std::string> sentences_;
  std::size_t taken_ = 0;
  bool is_typed_ = false;
};

}  // namespace heed::cli
