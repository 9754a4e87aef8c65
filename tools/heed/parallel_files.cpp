#include "parallel_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include <heed/error.hpp>

#include "output.hpp"
#include "text_input.hpp"

namespace heed::cli {

Option source_option() { return file("source", "Sentences, one a line"); }
Option target_option() { return file("target", "Their translations, line for line"); }
Option data_option() { return file("data", "Both sides in one file: a table, JSON, TMX, XLIFF or PO").repeatable(); }
Option columns_option() {
  return text("columns", "A,B",
              "The source and the target in --data: names, numbers or languages; or the one column of other input");
}

bool names_pairs(const Arguments& arguments) {
  return arguments.has("source") || arguments.has("target") || arguments.has("data");
}

std::vector<TextPair> pairs_from(const Arguments& arguments, BlankRows blank_rows) {
  CorpusFiles files;
  if (arguments.has("data")) {
    for (const char* side : {"source", "target"})
      if (arguments.declares(side)) arguments.at_most_one_of({"data", side});
    files.data = arguments.all("data");
    files.keeps_blank_rows = blank_rows == BlankRows::kept;
    files.columns = arguments.optional_text("columns").value_or("");
  } else {
    if (arguments.has("columns")) throw UsageError("--columns needs --data FILE");
    if (!arguments.has("source") && !arguments.has("target"))
      throw UsageError("give --source FILE and --target FILE, or --data FILE");
    files.source = arguments.text("source");
    files.target = arguments.text("target");
  }
  std::vector<TextPair> pairs = read_pairs(files, read_options(arguments));
  if (files.data.empty()) return pairs;
  if (pairs.empty()) throw Error(source_file(arguments) + ": there is no pair in it");
  const auto lacks_a_side = [](const TextPair& pair) { return pair.source.empty() || pair.target.empty(); };
  if (const auto first = std::ranges::find_if(pairs, lacks_a_side); first != pairs.end())
    warn(fmt::format("{}:{}: a side is empty or missing in {} of {} pairs, the first here", source_file(arguments),
                     first->line, std::ranges::count_if(pairs, lacks_a_side), pairs.size()));
  return pairs;
}

std::string source_file(const Arguments& arguments) {
  return arguments.has("data") ? fmt::format("{}", fmt::join(arguments.all("data"), " or ")) : arguments.text("source");
}

std::string pair_files(const Arguments& arguments) {
  return source_file(arguments) + (arguments.has("data") ? "" : " and " + arguments.text("target"));
}

Lines side_of(std::span<const TextPair> pairs, std::string TextPair::*side) {
  Lines lines;
  lines.reserve(pairs.size());
  for (const TextPair& pair : pairs) lines.push_back(pair.*side);
  return lines;
}

}  // namespace heed::cli
