#include "analysis/tokens.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <span>

#include <heed/error.hpp>

#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// The character that has the byte `at`, or a space outside the text.
char32_t character_at(std::string_view text, std::size_t at) {
  if (at >= text.size()) return ' ';
  while (at > 0 && (text[at] & 0xC0) == 0x80) --at;
  text.remove_prefix(at);
  return take_character(text).code;
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese.
bool is_written_without_spaces(char32_t code) {
  constexpr std::pair<char32_t, char32_t> blocks[]{{0x0E00, 0x109F},  {0x1780, 0x17FF}, {0x2E80, 0x30FF},
                                                   {0x3400, 0x9FFF},  {0xF900, 0xFAFF}, {0xFF00, 0xFF9F},
                                                   {0x20000, 0x3FFFF}};
  return std::ranges::any_of(blocks, [&](auto block) { return code >= block.first && code <= block.second; });
}

char category_of(char32_t code) { return *utf8proc_category_string(static_cast<utf8proc_int32_t>(code)); }

bool may_end_word(std::string_view text, std::size_t at) {
  const char32_t after = character_at(text, at);
  return category_of(after) != 'M' &&
         (is_written_without_spaces(character_at(text, at - 1)) || is_written_without_spaces(after));
}

bool is_inside_word(std::string_view text, std::size_t at) {
  const auto is_letter = [&](std::size_t place) {
    return std::string_view("LMN").find(category_of(character_at(text, place))) != std::string_view::npos;
  };
  return is_letter(at - 1) && is_letter(at) && !may_end_word(text, at);
}

/// `word` starts at byte `start` of the sentence.
void locate(std::span<AttendedToken> pieces, std::string_view word, std::size_t start) {
  std::size_t used = 0;
  auto lost = pieces.begin();
  const auto place = [&](auto last, std::size_t end) {
    for (; lost != last; ++lost) lost->begin = start + used, lost->end = start + end;
    used = end;
  };
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    const std::string_view spelled = piece->text == "▁" ? "" : without_word_mark(piece->text);
    const std::size_t found = word.find(spelled, used + (lost != piece ? 1 : 0));
    if (found == std::string_view::npos || (lost == piece && found > used)) continue;
    place(piece, found);
    place(piece + 1, found + spelled.size());
  }
  place(pieces.end(), word.size());
}

}  // namespace

std::string_view without_word_mark(std::string_view piece) {
  constexpr std::string_view mark = "▁";
  return piece.starts_with(mark) && piece != mark ? piece.substr(mark.size()) : piece;
}

AttendedTokens as_typed(AttendedTokens tokens, std::string_view sentence) {
  if (std::ranges::all_of(tokens, [](const AttendedToken& token) { return token.end == 0; })) {
    const std::vector<std::string_view> words = split_words(sentence);
    for (auto first = tokens.begin(), last = first; first != tokens.end(); first = last) {
      last = std::find_if(first, tokens.end(), [&](const AttendedToken& token) { return token.word != first->word; });
      if (is_special(*first) || first->word >= std::ssize(words)) continue;
      locate({first, last}, words[first->word], words[first->word].data() - sentence.data());
    }
  }
  for (AttendedToken& token : tokens) {
    const std::string_view whole = sentence.substr(token.begin, token.end - token.begin);
    // The first byte of a character often shares its token with a space, and then has the offsets of both.
    const std::string_view typed = is_blank(whole) ? whole : trim(whole);
    token.text = !typed.empty() ? typed : token.text == "▁" ? " " : without_word_mark(token.text);
    token.begin = typed.data() - sentence.data();
    token.end = token.begin + typed.size();
  }
  return tokens;
}

Grouping group(const AttendedTokens& tokens, std::string_view sentence, Unit unit) {
  const AttendedTokens typed = as_typed(tokens, sentence);
  Grouping grouping;
  for (Index i = 0; i < std::ssize(typed); ++i) {
    const AttendedToken& token = typed[i];
    AttendedToken* const open = i > 0 ? &grouping.groups.back() : nullptr;
    const bool is_end = i + 1 == std::ssize(typed) && is_special(token);
    if (unit == Unit::token || !open || is_end || token.word != open->word ||
        (unit == Unit::word && !is_special(token) && !is_blank(open->text) && !is_blank(token.text) &&
         token.begin >= open->end && may_end_word(sentence, token.begin))) {
      grouping.groups.push_back(token);
      grouping.ranges.emplace_back(i, i + 1);
      continue;
    }
    grouping.ranges.back().second = i + 1;
    if (token.end == 0) {
      open->text += (tokens[i].text.starts_with("▁") ? " " : "") + token.text;
    } else {
      open->end = std::max(open->end, token.end);
      const std::string_view whole = sentence.substr(open->begin, open->end - open->begin);
      open->text = is_blank(whole) ? whole : trim(whole);
    }
  }
  return grouping;
}

std::vector<TokenRange> occurrences(const AttendedTokens& tokens, std::string_view sentence, std::string_view word,
                                    bool or_token) {
  std::vector<TokenRange> found;
  const auto search = [&](const auto& matches) {
    for (std::size_t at = 0; at + word.size() <= sentence.size(); ++at) {
      if (!matches(at)) continue;
      TokenRange range{std::ssize(tokens), 0};
      for (Index i = 0; i < std::ssize(tokens); ++i) {
        if (tokens[i].end > at && tokens[i].begin < at + word.size()) range = {std::min(range.first, i), i + 1};
      }
      if (range.second > 0) found.push_back(range);
    }
  };
  const auto is_whole = [&](std::size_t at) {
    return !is_inside_word(sentence, at) && !is_inside_word(sentence, at + word.size());
  };
  search([&](std::size_t at) { return sentence.substr(at).starts_with(word) && is_whole(at); });
  if (!found.empty()) return found;
  search([&, folded = case_folded(word)](std::size_t at) {
    const std::string_view part = sentence.substr(at, word.size());
    return is_whole(at) && is_utf8(part) && case_folded(part) == folded;
  });
  if (!found.empty() || !or_token) return found;
  for (Index i = 0; i < std::ssize(tokens); ++i) {
    if (tokens[i].text == word) found.emplace_back(i, i + 1);
  }
  return found;
}

TokenRange find_word(const AttendedTokens& tokens, std::string_view sentence, const std::string& word,
                     std::string_view option) {
  if (word.empty() || !is_utf8(word)) throw UsageError(fmt::format("{} takes a word of the text, in UTF-8", option));
  std::string_view name = is_blank(word) ? word : trim(word);
  std::vector<TokenRange> found = occurrences(tokens, sentence, name);
  std::optional<std::size_t> number;
  if (const std::size_t mark = name.rfind('#'); found.empty() && mark != std::string_view::npos && mark > 0) {
    number = whole_number<std::size_t>(name.substr(mark + 1));
    if (number) found = occurrences(tokens, sentence, name = name.substr(0, mark));
  }
  if (found.empty()) {
    throw UsageError(fmt::format("{}: \"{}\" is not among the words shown of \"{}\"", option, name,
                                 truncate_to_width(printable(sentence), 200)));
  }
  if (number ? *number >= 1 && *number <= found.size() : found.size() == 1) return found[number.value_or(1) - 1];
  if (found.size() == 1) throw UsageError(fmt::format("\"{1}\" occurs once; type {0} '{1}'", option, name));
  throw UsageError(
      fmt::format("\"{1}\" occurs {2} times; type {0} '{1}#1' for the first, or {0} '{1}#{2}' for the last", option,
                  name, found.size()));
}

}  // namespace heed::inspect
