#include "tokenize/encoder_input.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/words.hpp"

namespace heed {

std::vector<TokenWindow> windows_of(const Encoding& encoding, int context) {
  const std::vector<int>& sides = encoding.sequence_ids;
  const std::array lengths{static_cast<int>(std::ranges::count(sides, 0)),
                           static_cast<int>(std::ranges::count(sides, 1))};
  const int room = context - static_cast<int>(std::ranges::count(sides, -1));
  if (room < 2) throw Error(fmt::format("a context of {} tokens leaves no room for a text", context));
  const int second = std::min(lengths[1], std::max(room / 2, room - lengths[0]));
  const std::array widths{std::min(lengths[0], room - second), second};
  int count = 1;
  for (const int side : {0, 1}) {
    const int stride = std::max(1, widths[side] - widths[side] / 4);
    count = std::max(count, 1 + (lengths[side] - widths[side] + stride - 1) / stride);
  }

  std::array<TokenWindow, 3> positions;  // of the template's tokens, the text's and the pair's
  for (int i = 0; i < std::ssize(sides); ++i) positions.at(sides[i] + 1).push_back(i);
  std::vector<TokenWindow> windows(count, positions[0]);
  for (std::int64_t i = 0; i < count; ++i) {
    for (const int side : {0, 1}) {
      const auto first = positions[side + 1].begin() + (lengths[side] - widths[side]) * i / std::max(count - 1, 1);
      windows[i].insert(windows[i].end(), first, first + widths[side]);
    }
    std::ranges::sort(windows[i]);
  }
  return windows;
}

Tokens values_in(const TokenWindow& window, std::span<const Token> values) {
  Tokens some(window.size());
  std::ranges::transform(window, some.begin(), [&](int position) { return values[position]; });
  return some;
}

std::vector<EncodedWord> words_of(const Encoding& encoding, std::string_view text) {
  std::vector<EncodedWord> words;
  for (int i = 0, word = -1; i < std::ssize(encoding.ids); ++i) {
    if (encoding.sequence_ids[i] != 0) continue;
    const auto [begin, end] = encoding.offsets[i];
    const std::string_view piece = trim(text.substr(begin, end - begin));
    if (piece.empty()) continue;
    const auto start = static_cast<std::size_t>(piece.data() - text.data());
    if (std::exchange(word, encoding.word_ids[i]) != encoding.word_ids[i] || word < 0) words.push_back({i, start});
    words.back().end = start + piece.size();
  }
  return words;
}

std::vector<std::string> tags_of(std::span<const EncodedWord> words, std::span<const LabelledSpan> spans) {
  std::vector<std::string> tags;
  const LabelledSpan* last = nullptr;
  for (const EncodedWord& word : words) {
    while (!spans.empty() && spans.front().end <= word.begin) spans = spans.subspan(1);
    const LabelledSpan* span = !spans.empty() && spans.front().begin < word.end ? spans.data() : nullptr;
    tags.push_back(span == nullptr ? "O" : (span == last ? "I-" : "B-") + span->label);
    last = span;
  }
  return tags;
}

std::array<int, 2> answer_positions(const Encoding& encoding, const LabelledText& question) {
  const std::size_t begin = question.answer_begin, end = begin + question.answers.front().size();
  std::vector<int> inside;
  for (int i = 0; i < std::ssize(encoding.ids); ++i) {
    if (encoding.sequence_ids[i] == 1 && encoding.offsets[i].first < end && encoding.offsets[i].second > begin)
      inside.push_back(i);
  }
  if (inside.empty()) throw Error("the model's tokenizer drops all of this answer");
  return {inside.front(), inside.back()};
}

}  // namespace heed
