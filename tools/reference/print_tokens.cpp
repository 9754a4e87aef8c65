// For compare_tokenizers.py. Learns a tokenizer into a folder, or prints what a folder's tokenizer makes of each line.
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "data/lines.hpp"
#include "support/files.hpp"
#include "tokenize/learn.hpp"

namespace {

void learn(const std::string& kind, const std::string& text, const std::filesystem::path& folder) {
  heed::TokenizerOptions options;
  options.kind = heed::parse_tokenizer_kind(kind);
  const auto tokenizer = heed::learn_tokenizer(heed::read_lines(text), options);
  heed::make_folder(folder);
  for (const auto& [name, bytes] : heed::tokenizer_files({tokenizer, tokenizer}))
    heed::write_file(folder / name, bytes);
}

/// The ids, a tab, and the text that they decode to.
void encode(const std::string& text, const std::filesystem::path& folder) {
  const auto tokenizer = heed::load_tokenizers(folder).source;
  for (const std::string& line : heed::read_lines(text)) {
    const heed::Tokens tokens = tokenizer->encode(line);
    for (const heed::Token token : tokens) std::cout << token << ' ';
    std::cout << '\t' << tokenizer->decode(tokens) << '\n';
  }
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.size() == 4 && arguments[0] == "learn") {
    learn(arguments[1], arguments[2], arguments[3]);
  } else if (arguments.size() == 3 && arguments[0] == "encode") {
    encode(arguments[1], arguments[2]);
  } else {
    std::cerr << "usage: print-tokens learn KIND TEXT FOLDER | encode TEXT FOLDER\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << "print-tokens: " << error.what() << '\n';
  return 1;
}
