#include "options/scan_words.hpp"

#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>

#include <heed/error.hpp>

namespace heed::cli {

ScannedWords scan_words(const Command& command, std::span<const std::string> words) {
  // Every value is taken as a string and no operand is declared, so cxxopts converts nothing and cuts nothing at
  // commas.
  cxxopts::Options parser(command.name);
  parser.allow_unrecognised_options();
  for (const Option& option : command.options) {
    const auto value = cxxopts::value<std::string>();
    if (option.takes == Takes::nothing) value->implicit_value("true");
    parser.add_options()(option.letter == 0 ? option.name : std::string{option.letter, ','} + option.name, "", value);
  }

  std::vector<const char*> argv{"heed"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  try {
    const cxxopts::ParseResult result = parser.parse(static_cast<int>(argv.size()), argv.data());
    ScannedWords scanned{.options = {}, .others = result.unmatched()};
    for (const cxxopts::KeyValue& given : result.arguments()) scanned.options.emplace_back(given.key(), given.value());
    return scanned;
  } catch (const cxxopts::exceptions::missing_argument&) {
    throw UsageError(words.back() + " needs a value");
  }
}

}  // namespace heed::cli
