#include "parallel_files.hpp"

#include "text_input.hpp"

namespace heed::cli {
namespace {

CorpusFiles files_named_by(const Arguments& arguments, std::string_view first, std::string_view second) {
  return {.source = arguments.text(first), .target = arguments.text(second), .data = "", .columns = ""};
}

}  // namespace

Option source_option() { return file("source", "Sentences, one a line").required(); }

Option target_option() { return file("target", "Their translations, line for line").required(); }

std::vector<TextPair> pairs_from(const Arguments& arguments) {
  return read_pairs(files_named_by(arguments, "source", "target"), read_options(arguments));
}

std::pair<Lines, Lines> read_sides(const Arguments& arguments, std::string_view first, std::string_view second) {
  std::pair<Lines, Lines> sides;
  for_each_pair(files_named_by(arguments, first, second), read_options(arguments), [&](TextPair& pair) {
    sides.first.push_back(std::move(pair.source));
    sides.second.push_back(std::move(pair.target));
  });
  return sides;
}

}  // namespace heed::cli
