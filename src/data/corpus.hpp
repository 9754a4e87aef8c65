// Sentence pairs from parallel files or a table.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "data/lines.hpp"

namespace heed {

/// Either `source` and `target`, or `data`.
struct CorpusFiles {
  std::string source;
  std::string target;
  std::vector<std::string> data;  ///< tables, JSON, TMX, XLIFF or PO, recognised by content
  std::string columns;  ///< the value of `--columns`: two names, languages or numbers from 1, as `A,B`; may be empty
  /// Whether a row of a table that is blank or has too many cells gives a blank pair, so that later ones keep their
  /// places.
  bool keeps_blank_rows = false;
};

struct TextPair {
  std::string source;
  std::string target;
  std::size_t line = 0;  ///< where the pair starts in its file, from 1
};

using TakePair = std::function<void(TextPair&)>;

/// Streams the pairs in file order; `take` may move from its argument. Pairs with a blank side are included, for the
/// caller to count, while a table's blank rows are not unless `files` asks for them. Parallel files of unequal length
/// throw Error, with both names and counts, once the shorter ends: read to the end before starting any work.
void for_each_pair(const CorpusFiles& files, const ReadOptions& options, const TakePair& take);

std::vector<TextPair> read_pairs(const CorpusFiles& files, const ReadOptions& options = {});

}  // namespace heed
