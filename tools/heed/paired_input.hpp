// Texts that may each come with a second one: its translation, or the other text of an encoder's pair.
#pragma once

#include <heed/language_model.hpp>

#include "text_input.hpp"

namespace heed::cli {

Option pair_option();
Option pair_file_option();
Option target_text_option();

/// The first of these that is given, itself or as `--NAME-file`; or else the first.
std::string second_text_option(const Arguments& arguments, std::initializer_list<std::string> names);

/// What the second text of a prompt is called: the start of a translation or of a reply, or the other text of a pair.
inline std::string second_text_name(Family family) {
  return family == Family::encoder_decoder ? "after" : family == Family::decoder ? "reply" : "pair";
}

class PairedInput {
 public:
  /// The second texts are the values of `--NAME`, or the lines of `--NAME-file`. With them all input is read at once,
  /// and must be as long but for blank lines at the end of either.
  PairedInput(const Arguments& arguments, const std::string& name, Operands operands);

  /// As many as have come, up to `most`. Empty at the end.
  std::vector<TextOrPair> next(std::size_t most = 1);
  /// Of one of those that `next` has just returned.
  std::string location(std::size_t index = 0) const { return input_.location(first_ + index + 1); }
  /// Negative if it is not known.
  double fraction_read() const;
  bool is_typed() const { return input_.is_typed(); }

 private:
  TextInput input_;
  std::optional<std::vector<TextOrPair>> pairs_;
  std::size_t first_ = 0, taken_ = 0;
};

}  // namespace heed::cli
