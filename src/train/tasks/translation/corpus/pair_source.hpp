// The pairs of a corpus, to go through several times without holding them in memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "data/corpus.hpp"

namespace heed {

/// Hands over the same pairs, in the same order, each time that it is called. The taker may move from them.
using PairSource = std::function<void(const std::function<void(TextPair&)>&)>;

/// Reads the files at each call, and warns at the first alone. What comes from a pipe is kept for later calls in a
/// nameless file in `spool_folder`. Throws Error if the text is no longer what the first call gave.
PairSource pairs_in_files(const CorpusFiles& files, const ReadOptions& options,
                          const std::filesystem::path& spool_folder);

PairSource pairs_in_memory(std::vector<TextPair> pairs);

/// "a.en and a.de", or "a.tsv".
std::string file_names(const CorpusFiles& files);

}  // namespace heed
