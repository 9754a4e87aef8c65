// What the rows and columns of a map stand for, and how tokens merge into words.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>

namespace heed {

/// A token, or a whole word. One that belongs to no word is special: the start, the end or a part of the prefix.
using Label = AttendedToken;
using Labels = std::vector<Label>;

inline bool is_special(const Label& label) { return label.word < 0; }

/// The start, and then all of the target but its end token.
Labels decoder_inputs(const Labels& target);

struct Grouping {
  Labels labels;
  /// For each token, its place among `labels`, unless it is hidden.
  std::vector<std::optional<std::size_t>> group_of;
};

/// With `words`, the tokens of each word of `sentence` become that word, and the tokens of a prefix become one label.
Grouping group(const Labels& tokens, std::string_view sentence, bool words, bool hide_special);

/// Labels as a picture shows them: printable, at most `columns` wide, without the tokenizer's mark for the start of a
/// word, and with `·` before a piece that goes on inside a word. A merged prefix of several words is `<prefix>`.
std::vector<std::string> captions_of(const Labels& labels, int columns);

/// The display width of the widest.
int widest_of(std::span<const std::string> captions);

}  // namespace heed
