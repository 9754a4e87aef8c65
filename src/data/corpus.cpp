#include "data/corpus.hpp"

#include <fmt/core.h>

#include <utility>

#include <heed/error.hpp>

#include "data/records.hpp"
#include "support/words.hpp"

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
  bool has_surplus = false;  // beyond blank lines at the end of one file
  for (TextPair pair; !has_surplus; pair = {}) {
    const bool has_source = sources.next(pair.source), has_target = targets.next(pair.target);
    if (!has_source && !has_target) return;
    pair.line = sources.line_number();
    has_surplus = has_source != has_target && !is_blank(has_source ? pair.source : pair.target);
    if (has_source && has_target) take(pair);
  }
  const std::string source_count = counted_lines(sources);
  const std::string target_count = counted_lines(targets);
  throw Error(
      fmt::format("{} but {}; each line of one must belong to the same line of the other", source_count, target_count));
}

}  // namespace

void for_each_pair(const CorpusFiles& files, const ReadOptions& options, const TakePair& take) {
  if (files.data.empty()) return read_parallel(files, options, take);
  ColumnRequest request = ColumnRequest::pair(files.columns);
  request.keeps_blank_rows = files.keeps_blank_rows;
  for (const std::string& path : files.data) {
    read_records(TextStream(path, options), request, [&](Record& record) {
      TextPair pair{std::move(record.cells[0]), std::move(record.cells[1]), record.line};
      take(pair);
    });
  }
}

std::vector<TextPair> read_pairs(const CorpusFiles& files, const ReadOptions& options) {
  std::vector<TextPair> pairs;
  for_each_pair(files, options, [&](TextPair& pair) { pairs.push_back(std::move(pair)); });
  return pairs;
}

}  // namespace heed
