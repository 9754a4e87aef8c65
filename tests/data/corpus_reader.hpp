// Three pairs, and a way to read them from a file in any form.
#pragma once

#include "data/corpus.hpp"
#include "saved.hpp"
#include "support/words.hpp"

namespace heed::test {

inline Lines as_lines(const std::vector<TextPair>& pairs) {
  Lines lines;
  for (const TextPair& pair : pairs) lines.push_back(pair.source + " > " + pair.target);
  return lines;
}

struct Reader {
  std::vector<TextPair> pairs(const std::string& bytes, const std::string& columns = "") {
    warnings.text.clear();
    return read_pairs({"", "", {scratch.write("data", bytes)}, columns}, {"", warnings.sink()});
  }
  Lines read(const std::string& bytes, const std::string& columns = "") { return as_lines(pairs(bytes, columns)); }
  Lines read_parallel(const std::string& source, const std::string& target) const {
    return as_lines(read_pairs({scratch.write("a.en", source), scratch.write("a.de", target), {}, ""}));
  }

  Scratch scratch;
  Warnings warnings;
};

inline const Lines three{"A dog runs. > Ein Hund läuft.", "Yes, it does. > Ja, das tut er.",
                         "Good night. > Gute Nacht."};
inline const std::string tsv =
    "A dog runs.\tEin Hund läuft.\nYes, it does.\tJa, das tut er.\nGood night.\tGute Nacht.\n";
inline const std::string csv =
    "A dog runs.,Ein Hund läuft.\n\"Yes, it does.\",\"Ja, das tut er.\"\nGood night.,Gute Nacht.\n";
inline const std::string semicolons = replace_all(tsv, "\t", ";");

/// The three pairs, each with `before`, `between` and `after` around its sides.
inline std::string framed(const std::string& before, const std::string& between, const std::string& after) {
  std::string text;
  for (const std::string& pair : three) text.append(before).append(replace_all(pair, " > ", between)).append(after);
  return text;
}

}  // namespace heed::test
