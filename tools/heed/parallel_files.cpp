#include "parallel_files.hpp"

#include <heed/error.hpp>

#include "text_input.hpp"

namespace heed::cli {

Option source_option() { return file("source", "Sentences, one a line"); }
Option target_option() { return file("target", "Their translations, line for line"); }
Option data_option() { return file("data", "Both sides in one file: a table, JSON, TMX, XLIFF or PO"); }
Option columns_option() {
  return text("columns", "A,B", "The source and the target in --data: names, numbers or languages");
}

std::vector<TextPair> pairs_from(const Arguments& arguments) {
  CorpusFiles files;
  if (arguments.has("data")) {
    for (const char* side : {"source", "target"})
      if (arguments.declares(side)) arguments.at_most_one_of({"data", side});
    files.data = arguments.text("data");
    files.columns = arguments.optional_text("columns").value_or("");
  } else {
    if (arguments.has("columns")) throw UsageError("--columns needs --data FILE");
    if (!arguments.has("source") && !arguments.has("target"))
      throw UsageError("give --source FILE and --target FILE, or --data FILE");
    files.source = arguments.text("source");
    files.target = arguments.text("target");
  }
  return read_pairs(files, read_options(arguments));
}

const std::string& source_file(const Arguments& arguments) {
  return arguments.text(arguments.has("data") ? "data" : "source");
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
