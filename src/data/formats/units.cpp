#include "data/formats/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_line_break_code(std::string_view code) {
  return code.starts_with("<br") || code.starts_with("<BR") || code.starts_with("&lt;br") || code == "\\n";
}

/// How well a part of the request fits the source (0) or the target (1), whose language is `tag`.
int side_match(const std::string& part, int side, std::string_view tag) {
  if (is_among(part, {"1", "source", "src", "msgid"})) return side == 0 ? 3 : 0;
  if (is_among(part, {"2", "target", "tgt", "trg", "msgstr"})) return side == 1 ? 3 : 0;
  if (tag.empty()) return 1;
  const int match = language_match(part, tag);
  return match > 0 ? match + 1 : 0;
}

}  // namespace

std::string on_one_line(std::string_view text) {
  std::string line;
  line.reserve(text.size());
  for (const char byte : text) {
    const bool is_gap = byte == ' ' || byte == '\0' || (byte >= '\t' && byte <= '\r');
    if (!is_gap || !line.ends_with(' ')) line += is_gap ? ' ' : byte;
  }
  return std::string(trim(line));
}

void UnitCounter::add(std::string_view source, std::string_view target, std::size_t line, bool had_codes) {
  Record pair{{on_one_line(source), on_one_line(target)}, line};
  if (pair.cells[0].empty() || pair.cells[1].empty()) return skip("untranslated", line);
  if (had_codes && with_codes_++ == 0) first_with_codes_ = line;
  ++taken_;
  take_(pair);
}

void UnitCounter::skip(std::string_view reason, std::size_t line) {
  if (skipped_.empty()) first_skipped_ = line;
  ++skipped_[reason];
}

void UnitCounter::note_language(std::string_view tag) {
  constexpr std::size_t most = 50;
  if (taken_ == 0 && !tag.empty() && languages_.size() < most) languages_.insert(excerpt_of(tag));
}

void UnitCounter::finish() const {
  std::string reasons;
  std::size_t total = 0;
  for (const auto& [reason, count] : skipped_) {
    reasons += fmt::format("{}{} {}", total > 0 ? ", " : "", count, reason);
    total += count;
  }
  if (taken_ == 0) {
    std::string languages;
    for (const std::string& tag : languages_) languages += (languages.empty() ? "; its languages are " : ", ") + tag;
    throw Error(
        fmt::format("{}: it has no unit to use{}{}", place_.name(), total > 0 ? " (" + reasons + ")" : "", languages));
  }
  if (total > 0)
    place_.warn(first_skipped_,
                fmt::format("skipped {} of {} units, the first here: {}", total, total + taken_, reasons));
  if (with_codes_ > 0)
    place_.warn(first_with_codes_,
                fmt::format("inline codes are left out of {} of {} pairs, the first here", with_codes_, taken_));
}

void BilingualUnits::set_languages(std::string_view source, std::string_view target, std::size_t line) {
  for (const std::string_view tag : {source, target}) note_language(tag);
  const bool is_first = !languages_;
  if (is_first) languages_.emplace(source, target);
  if (request_.empty()) {
    const auto differ = [](std::string_view a, std::string_view b) {
      return !a.empty() && !b.empty() && language_match(a, b) + language_match(b, a) == 0;
    };
    if (differ(source, languages_->first) || differ(target, languages_->second))
      place_.refuse(line, fmt::format("the languages change here from {},{} to {},{}; choose two with --columns A,B",
                                      excerpt_of(languages_->first), excerpt_of(languages_->second), excerpt_of(source),
                                      excerpt_of(target)));
    return;
  }
  const auto& parts = request_.parts();
  const int forward = side_match(parts[0], 0, source) * side_match(parts[1], 1, target);
  const int reversed = side_match(parts[1], 0, source) * side_match(parts[0], 1, target);
  direction_ = reversed > forward ? Direction::reversed : forward > 0 ? Direction::forward : Direction::neither;
  if (is_first && forward == 1 && reversed == 1)
    place_.warn(line, fmt::format("the file names no language, so its sources are taken for '{}'; --columns "
                                  "target,source reverses that",
                                  parts[0]));
}

void BilingualUnits::add(std::string_view source, std::string_view target, std::size_t line, bool had_codes) {
  if (!languages_) set_languages("", "", line);
  if (direction_ == Direction::neither) return skip("in other languages", line);
  if (direction_ == Direction::reversed) std::swap(source, target);
  UnitCounter::add(source, target, line, had_codes);
}

std::string InlineText::open(std::string_view name, XmlAttributes attributes) {
  if (hidden_ > 0) return ++hidden_, "";
  if (name == "cp") {  // a character that XML forbids
    const std::string_view hex = attributes["hex"];
    std::uint32_t code = replacement_character;
    std::from_chars(hex.data(), hex.data() + hex.size(), code, 16);
    std::string character;
    append_utf8(character, code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? replacement_character : code);
    return character;
  }
  had_codes |= !is_among(name, {"mrk", "sm", "em"});
  if (is_among(name, {"bpt", "ept", "it", "ph", "ut"})) {
    hidden_ = 1;
    code_.clear();
  }
  for (const std::string_view attribute : {"type", "ctype", "subType", "equiv-text", "equiv", "disp"}) {
    const std::string_view value = attributes[attribute];
    if (is_among(value, {"lb", "pb", "cb", "x-br", "x-tab", "xlf:lb", "xlf:pb"}) || is_line_break_code(value) ||
        (!value.empty() && is_blank(value)))
      return " ";
  }
  return "";
}

std::string_view InlineText::text(std::string_view characters) {
  if (hidden_ == 0) return characters;
  if (code_.size() < 8) code_ += characters.substr(0, 8);
  return is_line_break_code(code_) ? " " : "";
}

}  // namespace heed
