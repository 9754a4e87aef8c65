// A model for tests that need one, trained by the real binary the first time it is asked for.
#pragma once

#include <string>

namespace heed::test {

/// Its folder, which must not be changed. It has 2 + 2 layers of 2 heads and a word vocabulary, and translates two to
/// five of the numerals "one" to "ten" word for word into German: "three one seven" becomes "drei eins sieben".
const std::string& tiny_model();

struct NumeralText {
  std::string source;
  std::string target;
};

/// Synthetic lines of that kind, each ended by a newline.
NumeralText numeral_text(int lines, unsigned seed);

}  // namespace heed::test
