// The parser of einops patterns.
#pragma once

#include <heed/tensor/shape.hpp>

namespace heed::detail {

inline constexpr std::string_view ellipsis = "...";

/// A list of axes in a pattern. A term is a name, an ellipsis, or a number (an anonymous leaf).
struct Side {
  struct Group {
    int first = 0, last = 0;  ///< its terms; the number 1 leaves none
    bool bracketed = false;
    std::string_view whole{};  ///< the axis that it splits, if written as in `model=(heads d)`
    std::string_view alias{};  ///< the name of its one axis outside the pattern, if that is another
  };
  Fault fault{};
  InplaceVector<Leaf> terms{};
  InplaceVector<Group> groups{};

  constexpr int find(std::string_view name) const {
    for (int i = 0; i < terms.count; ++i) {
      if (terms[i].name == name) return i;
    }
    return -1;
  }
  constexpr bool is_ellipsis(const Group& group) const {
    return group.last > group.first && terms[group.first].name == ellipsis;
  }
  /// Something to show for a group in a fault.
  constexpr Leaf sample(const Group& group) const {
    return group.last > group.first ? terms[group.first] : Leaf{"", 1};
  }
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) > 127;
}

constexpr Fault add_term(Side& side, std::string_view word) {
  Leaf term{word};
  if (is_digit(word.front())) {
    term = {"", 0};
    for (const char c : word) {
      if (!is_digit(c)) return broke<name_is_not_valid>(text(word));
      if (term.size > 99'999'999) return broke<number_is_not_valid>(text(word));
      term.size = term.size * 10 + (c - '0');
    }
    if (term.size == 0) return broke<number_is_not_valid>(text(word));
    if (term.unit()) return {};
  } else if (word.front() == '_' || word.back() == '_') {
    return broke<name_is_not_valid>(text(word));
  } else if (side.find(word) >= 0) {
    return word == ellipsis ? broke<ellipsis_occurs_twice>(text(word)) : broke<axis_occurs_twice>(term);
  }
  if (side.terms.full()) return broke<too_many_axes>(term);
  side.terms.push(term);
  return {};
}

/// Whether the groups of a side split axes, and so may name them.
enum class Splits { no, yes };

/// Whether a side may say `new=old`. On an input the pattern's name is the new one, and on the output the old one.
enum class Renames { no, input, output };

/// Adds an axis that is written `renamed=old`.
constexpr Fault add_renamed(Side& side, std::string_view renamed, std::string_view old, Renames renames) {
  for (const std::string_view name : {renamed, old}) {
    if (is_digit(name.front()) || name.front() == '_' || name.back() == '_' || name == ellipsis)
      return broke<name_is_not_valid>(text(name));
  }
  const bool input = renames == Renames::input;
  side.groups.push({side.terms.count, side.terms.count + 1, false, {}, input ? old : renamed});
  return add_term(side, input ? renamed : old);
}

/// Gives the axes of a result the names that the right side has for them outside the pattern.
constexpr void apply_aliases(Shape& out, const Side& right) {
  for (Leaf& leaf : out.leaves) {
    for (const Side::Group& group : right.groups) {
      if (group.alias.empty() || right.terms[group.first].name != leaf.name) continue;
      leaf.name = group.alias;
      break;
    }
  }
}

constexpr Side parse_side(std::string_view source, Splits splits = Splits::no, Renames renames = Renames::no) {
  Side side;
  std::string_view whole;
  int open = -1;  // the first term of the group that is open
  for (std::size_t at = 0, end = 1; at < source.size(); at = end++) {
    const char c = source[at];
    const int first = side.terms.count;
    if (c == ' ' || c == '\n' || c == '\t') continue;
    if (side.groups.full()) return {broke<too_many_axes>(text(source.substr(at)))};
    if (c == '(') {
      if (open >= 0) return {broke<groups_are_nested>(text(source))};
      open = first;
    } else if (c == ')') {
      if (open < 0) return {broke<parenthesis_is_unmatched>(text(source))};
      side.groups.push({std::exchange(open, -1), first, true, std::exchange(whole, {})});
    } else {
      if (!is_word_character(c) && c != '.') return {broke<character_is_not_allowed>(text(source.substr(at, 1)))};
      while (end < source.size() && (is_word_character(source[end]) || source[end] == '.')) ++end;
      const std::string_view word = source.substr(at, end - at);
      for (const char letter : word) {
        if (letter == '.' && word != ellipsis) return {broke<character_is_not_allowed>(text(word))};
      }
      if (end + 1 < source.size() && source[end] == '=' && source[end + 1] == '(') {
        if (splits == Splits::no) return {broke<named_group_splits_nothing>(text(word))};
        whole = word;
        ++end;
        continue;
      }
      if (end + 1 < source.size() && source[end] == '=' && is_word_character(source[end + 1]) && open < 0 &&
          renames != Renames::no) {
        for (at = ++end; end < source.size() && is_word_character(source[end]);) ++end;
        if (const Fault fault = add_renamed(side, word, source.substr(at, end - at), renames)) return {fault};
        continue;
      }
      if (const Fault fault = add_term(side, word)) return {fault};
      if (open < 0) side.groups.push({first, side.terms.count, false});
    }
  }
  if (open >= 0) return {broke<parenthesis_is_unmatched>(text(source))};
  return side;
}

/// A pattern cut at its arrow.
struct Halves {
  Fault fault{};
  std::string_view left{}, right{};
  Splits right_splits = Splits::no;  ///< yes in a pattern that runs backwards
};

constexpr Halves cut_at_arrow(std::string_view pattern) {
  int arrows = 0;
  std::size_t arrow = 0;
  for (std::size_t at = 0; at + 1 < pattern.size(); ++at) {
    if (pattern[at] == '-' && pattern[at + 1] == '>') {
      ++arrows;
      arrow = at;
    }
  }
  if (arrows != 1) return {broke<pattern_needs_one_arrow>(text(pattern))};
  return {{}, pattern.substr(0, arrow), pattern.substr(arrow + 2)};
}

}  // namespace heed::detail
