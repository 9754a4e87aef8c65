// Cutting text into words and punctuation, and putting it together again.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// The units of a word tokenizer: the matches of `\w+|[^\w\s]+`, as the `Whitespace` pre-tokenizer of Hugging Face
/// `tokenizers` finds them.
std::vector<std::string_view> split_punctuation(std::string_view text);

/// Which neighbours each punctuation mark touches. Splitting forgets that, and languages and corpora differ in it, so
/// it is learned from the training text.
class Spacing {
 public:
  Spacing() = default;
  /// Reads what `table` wrote.
  explicit Spacing(std::string_view table);
  /// `kept` tells whether a unit is in the vocabulary.
  static Spacing learn(std::span<const std::string> lines, const std::function<bool(std::string_view)>& kept);

  std::string join(std::span<const std::string_view> units) const;

  /// One rule a line: the mark, its situation, the word before it (none for any word), and the sides it touches.
  std::string table() const;

 private:
  /// From the first three columns of the table to a set of sides.
  std::map<std::string, unsigned> rules_;
};

}  // namespace heed
