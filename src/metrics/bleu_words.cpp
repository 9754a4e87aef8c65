#include "metrics/bleu_words.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

using Codes = std::u32string;

constexpr std::array<std::string_view, 5> bleu_tokenizer_names{"13a", "none", "char", "zh", "intl"};

Codes codes_of(std::string_view text) {
  Codes codes;
  while (!text.empty()) codes += take_character(text).code;
  return codes;
}

bool is_among(std::u32string_view set, char32_t code) { return set.find(code) != Codes::npos; }
/// Such as `Lu` or `Po`.
std::string_view category_name(char32_t code) { return utf8proc_category_string(static_cast<utf8proc_int32_t>(code)); }

/// Python takes the four information separators for whitespace too.
bool is_python_space(char32_t code) { return is_space(code) || (code >= 0x1C && code <= 0x1F); }

std::vector<Codes> split_on_whitespace(const Codes& text) {
  std::vector<Codes> words;
  for (auto at = text.begin(); (at = std::find_if_not(at, text.end(), is_python_space)) != text.end();) {
    const auto end = std::find_if(at, text.end(), is_python_space);
    words.emplace_back(std::exchange(at, end), end);
  }
  return words;
}

template <class Matches>
Codes space_each(const Codes& text, const Matches& matches) {
  Codes result;
  for (const char32_t code : text) result += matches(code) ? Codes{' ', code, ' '} : Codes{code};
  return result;
}

/// Puts spaces into each pair that `matches`, as a regular expression would: from the left, without overlap.
template <class Matches>
Codes space_pairs(const Codes& text, bool space_before, const Matches& matches) {
  Codes result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 < text.size() && matches(text[i], text[i + 1])) {
      result += space_before ? Codes{' ', text[i], ' ', text[i + 1]} : Codes{text[i], ' ', text[i + 1], ' '};
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

/// Parts each `mark` from its neighbours, unless it stands between two of `digit`.
template <class Digit, class Mark>
Codes space_marks(const Codes& text, const Digit& digit, const Mark& mark) {
  return space_pairs(space_pairs(text, false, [&](char32_t a, char32_t b) { return !digit(a) && mark(b); }), true,
                     [&](char32_t a, char32_t b) { return mark(a) && !digit(b); });
}

/// The rules of mteval-v13a, which WMT uses.
Codes space_ascii_punctuation(Codes text) {
  const auto digit = [](char32_t code) { return code >= '0' && code <= '9'; };
  text = space_each(text, [](char32_t code) { return is_among(U"{|}~[\\]^_`!\"#$%&()*+:;<=>?@/", code); });
  text = space_marks(text, digit, [](char32_t code) { return code == '.' || code == ','; });
  return space_pairs(text, false, [&](char32_t a, char32_t b) { return digit(a) && b == '-'; });
}

std::string without_markup(std::string line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> replacements{
      {{"<skipped>", ""}, {"-\n", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}};
  for (const auto& [from, to] : replacements) line = replace_all(line, from, to);
  return line;
}

/// The first range is how Python reads sacreBLEU's bounds for the ideographs beyond U+FFFF, which are thus left out.
bool stands_alone_in_zh(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 13> ranges{{{0x2001, 0x2A6D},
                                                                  {0x2E80, 0x2FDF},
                                                                  {0x2FF0, 0x303F},
                                                                  {0x3100, 0x312F},
                                                                  {0x31A0, 0x31EF},
                                                                  {0x3200, 0x4DB5},
                                                                  {0x4E00, 0x9FBB},
                                                                  {0xF900, 0xFA2D},
                                                                  {0xFA30, 0xFA6A},
                                                                  {0xFA70, 0xFAD9},
                                                                  {0xFE10, 0xFE1F},
                                                                  {0xFE30, 0xFE4F},
                                                                  {0xFF00, 0xFFEF}}};
  return std::ranges::any_of(ranges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

Codes spaced(std::string_view line, BleuTokenizer tokenizer) {
  if (tokenizer == BleuTokenizer::v13a)
    return space_ascii_punctuation(codes_of(' ' + without_markup(std::string(line)) + ' '));
  Codes text = codes_of(line);
  while (!text.empty() && is_python_space(text.back())) text.pop_back();
  const auto in_class = [](char letter) {
    return [letter](char32_t code) { return category_name(code)[0] == letter; };
  };
  switch (tokenizer) {
    case BleuTokenizer::character:
      return space_each(text, [](char32_t) { return true; });
    case BleuTokenizer::chinese:
      text.erase(text.begin(), std::ranges::find_if_not(text, is_python_space));
      return space_ascii_punctuation(space_each(text, stands_alone_in_zh));
    case BleuTokenizer::international:
      return space_each(space_marks(text, in_class('N'), in_class('P')), in_class('S'));
    default:
      return text;
  }
}

/// Whether the first of these that is not case-ignorable is a cased letter.
template <class Iterator>
bool reaches_cased_letter(Iterator first, Iterator last) {
  first = std::find_if_not(first, last, [](char32_t code) {
    const std::string_view name = category_name(code);
    return name == "Mn" || name == "Me" || name == "Cf" || name == "Lm" || name == "Sk" ||
           is_among(U"'.:\u00B7\u0387‘’", code);
  });
  return first != last &&
         (category_name(*first) == "Lu" || category_name(*first) == "Ll" || category_name(*first) == "Lt");
}

}  // namespace

BleuTokenizer parse_bleu_tokenizer(std::string_view name) {
  const auto* const found = std::ranges::find(bleu_tokenizer_names, name);
  if (found == bleu_tokenizer_names.end())
    throw UsageError(fmt::format("--tokenize takes 13a, none, char, zh or intl, not '{}'", name));
  return static_cast<BleuTokenizer>(found - bleu_tokenizer_names.begin());
}

std::string_view bleu_tokenizer_name(BleuTokenizer tokenizer) {
  return bleu_tokenizer_names.at(static_cast<std::size_t>(tokenizer));
}

BleuTokenizer bleu_tokenizer_for(std::span<const std::string> lines) {
  std::size_t characters = 0;
  std::size_t ideographs = 0;
  std::size_t kana = 0;
  for (const std::string& line : lines) {
    for (const char32_t code : chrf_characters(line)) {
      ++characters;
      ideographs += code >= 0x3400 && code <= 0x9FFF ? 1 : 0;
      kana += code >= 0x3041 && code <= 0x30FF ? 1 : 0;
    }
  }
  if (4 * (ideographs + kana) <= characters) return BleuTokenizer::v13a;
  return 10 * kana > ideographs ? BleuTokenizer::character : BleuTokenizer::chinese;
}

std::vector<Codes> bleu_words(std::string_view line, BleuTokenizer tokenizer) {
  return split_on_whitespace(spaced(line, tokenizer));
}

std::vector<Codes> chrf_words(std::string_view line) {
  constexpr std::u32string_view marks = U"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
  std::vector<Codes> words;
  for (const Codes& word : split_on_whitespace(codes_of(line))) {
    const std::size_t cut = is_among(marks, word.back()) ? word.size() - 1 : is_among(marks, word.front()) ? 1 : 0;
    if (cut > 0) words.push_back(word.substr(0, cut));
    words.push_back(word.substr(cut));
  }
  return words;
}

Codes chrf_characters(std::string_view line) {
  Codes codes = codes_of(line);
  std::erase_if(codes, is_python_space);
  return codes;
}

std::string lowercased(std::string_view line) {
  const Codes codes = codes_of(line);
  std::string lower;
  for (auto at = codes.begin(); at != codes.end(); ++at) {
    const bool is_final_sigma = *at == U'Σ' && reaches_cased_letter(std::make_reverse_iterator(at), codes.rend()) &&
                                !reaches_cased_letter(at + 1, codes.end());
    append_utf8(lower,
                is_final_sigma ? U'ς' : static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(*at))));
    if (*at == U'İ') lower += "\u0307";
  }
  return lower;
}

}  // namespace heed
