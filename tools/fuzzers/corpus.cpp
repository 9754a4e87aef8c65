#include "text/read/corpus.hpp"

#include <array>

#include "support/utf8.hpp"
#include "targets.hpp"
#include "text/words.hpp"

namespace heed::fuzz {

void corpus(std::string_view input) {
  if (input.empty()) return;
  constexpr std::array columns{"", "en,de", "2,1", "3,translation"};
  constexpr std::array encodings{"", "windows-1252", "utf-16le", "gb18030"};
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);

  CorpusFiles files{"", "", "first", columns[choice % 4]};
  if (choice >= 0x80) {
    files = {"first", "second", "", ""};
    put(files.target, input.substr(input.size() / 2));
    input = input.substr(0, input.size() / 2);
  }
  put("first", input);

  std::size_t line = 1;
  for_each_pair(files, {encodings[choice / 4 % 4], [](const std::string&) {}}, [&](const TextPair& pair) {
    require(pair.line >= line, "pairs come in the order of their lines");
    line = pair.line;
    for (const std::string& side : {pair.source, pair.target}) {
      require(is_utf8(side), "a side is UTF-8");
      require(side.find_first_of("\n\0", 0, 2) == std::string::npos, "a side is one line of text");
      require(is_utf8(clean_text(side)), "clean text is UTF-8");
    }
  });
}

}  // namespace heed::fuzz
