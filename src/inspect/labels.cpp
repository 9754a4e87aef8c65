#include "inspect/labels.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

constexpr std::string_view word_mark = "▁";

std::string_view without_word_mark(std::string_view piece) {
  return piece.starts_with(word_mark) && piece != word_mark ? piece.substr(word_mark.size()) : piece;
}

/// Punctuation and Chinese characters touch their neighbours anyway, so a mark before them would only be noise.
bool starts_with_narrow_letter_or_digit(std::string_view piece) {
  if (piece.empty()) return false;
  const auto code = static_cast<utf8proc_int32_t>(take_character(piece).code);
  const char category = *utf8proc_category_string(code);
  return (category == 'L' || category == 'N') && utf8proc_charwidth(code) == 1;
}

}  // namespace

Labels decoder_inputs(const Labels& target) {
  Labels inputs{{"<s>", -1}};
  inputs.insert(inputs.end(), target.begin(), target.end() - 1);
  return inputs;
}

Grouping group(const Labels& tokens, std::string_view sentence, bool words, bool hide_special) {
  const std::vector<std::string_view> spellings = split_words(sentence);
  Grouping grouping;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Label& token = tokens[i];
    if (hide_special && is_special(token)) {
      grouping.group_of.emplace_back();
      continue;
    }
    const bool is_end = i + 1 == tokens.size() && is_special(token);
    const bool is_spelled = words && !is_special(token) && static_cast<std::size_t>(token.word) < spellings.size();
    const std::string_view piece = without_word_mark(token.text);
    if (!words || i == 0 || is_end || token.word != tokens[i - 1].word) {
      const std::string_view text = is_spelled ? spellings[token.word] : words ? piece : token.text;
      grouping.labels.push_back({std::string(text), token.word});
    } else if (!is_spelled) {
      grouping.labels.back().text.append(piece.size() < token.text.size() ? " " : "").append(piece);
    }
    grouping.group_of.emplace_back(grouping.labels.size() - 1);
  }
  return grouping;
}

std::vector<std::string> captions_of(const Labels& labels, int columns) {
  std::vector<std::string> captions;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Label& label = labels[i];
    const bool goes_on = i > 0 && !is_special(label) && label.word == labels[i - 1].word &&
                         labels[i - 1].text != word_mark && starts_with_narrow_letter_or_digit(label.text);
    const bool is_whole_prefix = is_special(label) && label.text.find(' ') != std::string::npos;
    std::string caption = is_whole_prefix ? "<prefix>" : printable(without_word_mark(label.text));
    // A combining mark on its own would otherwise settle on whatever is drawn before the label.
    const bool lacks_base = !caption.empty() && display_width(graphemes(caption).front()) == 0;
    caption.insert(0, lacks_base ? "◌" : goes_on ? "·" : "");
    captions.push_back(truncate_to_width(caption, columns));
  }
  return captions;
}

int widest_of(std::span<const std::string> captions) {
  int widest = 0;
  for (const std::string& caption : captions) widest = std::max(widest, display_width(caption));
  return widest;
}

}  // namespace heed
