// What the model reads of a sentence with spans.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed::document {

/// Where a span was taken out.
struct Anchor {
  std::size_t offset = 0;
  /// In the source, tags aside.
  bool space_before = false;
  bool space_after = false;
  bool word_after = false;
  /// For a literal, a name such as "X1" that keeps the grammar whole, and that most models copy.
  std::string stand_in{};
};

struct MaskedText {
  std::string text;
  /// One for each span.
  std::vector<Anchor> anchors;
};

/// Each literal of `marked` becomes a stand-in that starts with `letter`, unless `omitted`. Other spans are left out.
MaskedText mask(std::string_view marked, char letter = 'X', bool omitted = false);

/// Where `text` has the stand-in, in either case, from `from` on; or npos.
std::size_t find_stand_in(std::string_view text, std::string_view stand_in, std::size_t from = 0);

}  // namespace heed::document
