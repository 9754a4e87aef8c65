// Synthetic data for each kind of fine-tuning, which the tiny published models can learn.
#pragma once

#include <heed/backend/hash.hpp>

#include "scratch.hpp"
#include "store/fixtures.hpp"

namespace heed::test {

/// Writes `classes.csv`, `several.csv`, `numbers.csv`, `tags.conll`, `pairs.csv`, `answers.csv` and `chats.jsonl`. Each
/// text has two of the letters a to d, which give its labels, among others that mean nothing.
inline void write_fine_tuning_data(const Scratch& scratch) {
  std::string classes = "text,label\n", several = classes, numbers = classes, pairs = "question,answer\n", tags, chats;
  std::string answers = "question,context,answer\n";
  for (std::uint64_t i = 0; i < 400; ++i) {
    const auto letter = [&](std::string_view letters, int draw) {
      return letters[detail::random_bits(i, draw) % letters.size()];
    };
    const char first = letter("ab", 0), second = letter("cd", 1);
    const std::string_view others = "efghiklmnorstuvwz";
    const std::string text{first, ' ', letter(others, 2), ' ', second, ' ', letter(others, 3), ' ', letter(others, 4)};
    classes += text + (first == 'a' ? ",apple\n" : ",berry\n");
    several += text + (first == 'a' ? ",apple" : ",berry") + (second == 'c' ? "|cherry\n" : "\n");
    numbers += text + (first == 'a' ? ",1000.5\n" : ",1200.5\n");
    answers += "e," + text.substr(2 * (i % 3)) + ',' + second + '\n';
    pairs += text + ',' + text.substr(2) + " the\n";
    for (std::size_t at = 0; at < text.size(); at += 2)
      tags += text.substr(at, 1) + (text[at] == 'a' ? "\tB-A\n" : "\tO\n");
    tags += '\n';
    chats += R"({"prompt": ")" + text + R"(", "completion": ")" + (first == 'a' ? "ein" : "the") + "\"}\n";
  }
  for (const auto& [name, content] : {std::pair{"classes.csv", classes},
                                      {"several.csv", several},
                                      {"numbers.csv", numbers},
                                      {"tags.conll", tags},
                                      {"pairs.csv", pairs},
                                      {"answers.csv", answers},
                                      {"chats.jsonl", chats}})
    scratch.write(name, content);
}

}  // namespace heed::test
