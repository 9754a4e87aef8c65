#include "data/corpus.hpp"

#include <fmt/core.h>

#include <utility>

#include <heed/error.hpp>

#include "data/column.hpp"
#include "data/formats/formats.hpp"
#include "data/formats/xml.hpp"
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

void read_single(const std::string& path, const ColumnRequest& request, const ReadOptions& options,
                 const TakePair& take) {
  constexpr std::size_t head_bytes = std::size_t{256} << 10;
  TextStream text(path, options);
  std::string_view head = text.peek(head_bytes);
  if (const auto workbook = text.workbook()) return read_xlsx(*workbook, Place(text), request, take);
  if (head.starts_with("\uFEFF")) head.remove_prefix(3);
  head = trim(head);

  if (starts_json_records(head)) return read_json_records(text, request, take);
  const std::string_view root = xml_root(head);
  const bool is_po = starts_po(head);
  if (request.is_single() && (root == "tmx" || root == "xliff" || is_po))
    throw Error(text.name() + ": this file holds translations; give a table or JSON records");
  if (root == "tmx") return read_tmx(text, request, take);
  if (root == "xliff") return read_xliff(text, request, take);
  if (head.starts_with("<?xml "))
    throw Error(fmt::format("{}: this is XML of <{}>, and of XML heed reads just TMX and XLIFF; convert it to a table",
                            text.name(), excerpt_of(root)));

  Lookahead lines(std::move(text), request.is_single());
  while (lines.peek(0) != nullptr && (is_blank(*lines.peek(0)) || is_code_fence(*lines.peek(0)))) lines.drop(1);
  if (lines.peek(0) == nullptr) throw Error(fmt::format("{}: the file is empty", lines.name()));
  (is_po ? read_po : holds_markdown_table(lines) ? read_markdown_table : read_delimited)(lines, request, take);
}

}  // namespace

void for_each_pair(const CorpusFiles& files, const ReadOptions& options, const TakePair& take) {
  if (files.data.empty()) return read_parallel(files, options, take);
  read_single(files.data, ColumnRequest(files.columns), options, take);
}

void read_column(const std::filesystem::path& file, const std::string& column,
                 const std::function<void(std::string_view)>& visit, const ReadOptions& options) {
  read_single(file.string(), ColumnRequest::single(column), options, [&](const TextPair& pair) {
    if (!pair.source.empty()) visit(pair.source);
  });
}

std::vector<TextPair> read_pairs(const CorpusFiles& files, const ReadOptions& options) {
  std::vector<TextPair> pairs;
  for_each_pair(files, options, [&](TextPair& pair) { pairs.push_back(std::move(pair)); });
  return pairs;
}

}  // namespace heed
