#include "text/read/corpus.hpp"

#include <fmt/core.h>

#include <utility>

#include <heed/error.hpp>

#include "text/read/pair_formats.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

std::string counted_lines(LineReader& reader) {
  for (std::string line; reader.next(line);) continue;
  return fmt::format("{} has {} line{}", reader.name(), reader.line_number(), reader.line_number() == 1 ? "" : "s");
}

void read_parallel(const CorpusFiles& files, const ReadOptions& options, const TakePair& take) {
  if (files.source == "-" && files.target == "-") throw UsageError("only one of the two files can be standard input");
  LineReader sources(files.source, options);
  LineReader targets(files.target, options);
  for (TextPair pair; sources.next(pair.source) && targets.next(pair.target);) {
    pair.line = sources.line_number();
    take(pair);
  }
  const std::string source_count = counted_lines(sources);
  const std::string target_count = counted_lines(targets);
  if (sources.line_number() != targets.line_number())
    throw Error(fmt::format("{} but {}; each line of one must belong to the same line of the other", source_count,
                            target_count));
}

void read_single(const CorpusFiles& files, const ReadOptions& options, const TakePair& take) {
  const ColumnRequest request(files.columns);
  Lookahead lines(files.data, options);
  while (lines.peek(0) != nullptr && (is_blank(*lines.peek(0)) || is_code_fence(*lines.peek(0)))) lines.drop(1);
  if (lines.peek(0) == nullptr) throw Error(fmt::format("{}: the file is empty", lines.name()));
  (starts_json_records(lines) ? read_json_records : read_table)(lines, request, take);
}

}  // namespace

void for_each_pair(const CorpusFiles& files, const ReadOptions& options, const std::function<void(TextPair&)>& take) {
  (files.data.empty() ? read_parallel : read_single)(files, options, take);
}

std::vector<TextPair> read_pairs(const CorpusFiles& files, const ReadOptions& options) {
  std::vector<TextPair> pairs;
  for_each_pair(files, options, [&](TextPair& pair) { pairs.push_back(std::move(pair)); });
  return pairs;
}

}  // namespace heed
