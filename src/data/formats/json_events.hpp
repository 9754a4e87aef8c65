// JSON as a stream of events, so that a document of any size can be read.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "data/text_stream.hpp"

namespace heed {

struct JsonEvent {
  /// `object` and `list` open one, and `end` closes it. A `literal` is a number or a truth value.
  enum class Kind { object, list, end, string, literal, null } kind;
  std::string key;  ///< its first 200 bytes; empty in a list
  std::string text;
  std::size_t line;
  bool starts_outer_list = false;  ///< whether it opens the first of the outermost objects after a `[`

  bool opens() const { return kind == Kind::object || kind == Kind::list; }
};

/// Reads one object after another, passing over comments and the punctuation of an array between them. Strings and
/// literals that stand directly in a list give an event only with `list_values`. With `outer_strings`, a string outside
/// all objects counts as an object with that `text`. `take` may move from its argument.
void read_json_events(TextStream& text, bool outer_strings, const std::function<void(JsonEvent&)>& take,
                      bool list_values = false);

}  // namespace heed
