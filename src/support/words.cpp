#include "support/words.hpp"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include <heed/error.hpp>

#include "support/utf8.hpp"

namespace heed {
namespace {

std::string mapped_whole(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), static_cast<utf8proc_ssize_t>(text.size()),
                   &bytes, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (length < 0) throw Error(std::string("cannot normalise text: ") + utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)};
}

/// utf8proc sorts a run of combining marks in quadratic time, so a run longer than any script has is mapped in parts.
std::string mapped(std::string_view text, int options) {
  constexpr int longest_run = 64;
  std::string result;
  int run = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(take_character(rest).code));
    run = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ? run + 1 : 0;
    if (run < longest_run) continue;
    result += mapped_whole(text.substr(0, text.size() - rest.size()), options);
    text = rest;
    run = 0;
  }
  return result + mapped_whole(text, options);
}

/// Removes the first word, and the whitespace before it, from `text`. The result is empty if there is none.
std::string_view take_word(std::string_view& text) {
  std::string_view word;
  while (!text.empty()) {
    const Character next = take_character(text);
    if (!is_space(next.code)) {
      word = word.empty() ? next.bytes : std::string_view(word.data(), word.size() + next.bytes.size());
    } else if (!word.empty()) {
      break;
    }
  }
  return word;
}

}  // namespace

bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
         code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

bool is_blank(std::string_view text) { return take_word(text).empty(); }

std::string_view trim(std::string_view text) {
  const std::string_view first = take_word(text);
  std::string_view last = first;
  for (std::string_view word = first; !word.empty(); word = take_word(text)) last = word;
  return {first.begin(), last.end()};
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

std::string clean_text(std::string_view text) { return clean_text_keeping(text, {}); }

std::string clean_text_keeping(std::string_view text, std::u32string_view kept) {
  constexpr char32_t first_combining_mark = 0x300;  // text below it is composed already
  std::string clean;
  clean.reserve(text.size());
  bool may_compose = false;
  std::string_view gap;
  while (!text.empty()) {
    const Character next = take_character(text);
    if (is_space(next.code)) {
      if (!clean.empty()) gap = gap.empty() && kept.find(next.code) != kept.npos ? next.bytes : " ";
      continue;
    }
    if (gap.size() == 1) clean += ' ';
    if (gap.size() > 1) clean += gap;
    gap = {};
    clean += next.valid() ? next.bytes : "\uFFFD";
    may_compose |= next.code >= first_combining_mark;
  }
  return may_compose ? composed(clean) : clean;
}

std::string normalized(std::string_view text, bool compose, bool compatible) {
  return mapped(
      text, UTF8PROC_STABLE | (compose ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) | (compatible ? UTF8PROC_COMPAT : 0));
}

std::string composed(std::string_view text) { return normalized(text, true, false); }
std::string decomposed(std::string_view text) { return normalized(text, false, false); }
std::string case_folded(std::string_view text) { return mapped(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace heed
