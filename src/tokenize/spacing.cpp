#include "tokenize/spacing.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

constexpr unsigned left = 1;
constexpr unsigned right = 2;
constexpr std::array<std::string_view, 4> side_names{"neither", "left", "right", "both"};

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<utf8proc_int32_t>(code)); }

/// Combining marks and the zero-width joiner and non-joiner.
bool clings(char32_t code) {
  return (category(code) >= UTF8PROC_CATEGORY_MN && category(code) <= UTF8PROC_CATEGORY_ME) || code == 0x200C ||
         code == 0x200D;
}

/// `\w` as Unicode's standard for regular expressions defines it.
bool is_word_character(char32_t code) {
  const bool enclosed_letter = (code >= 0x24B6 && code <= 0x24E9) || (code >= 0x1F130 && code <= 0x1F149) ||
                               (code >= 0x1F150 && code <= 0x1F169) || (code >= 0x1F170 && code <= 0x1F189);
  const utf8proc_category_t kind = category(code);
  return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_NL) || kind == UTF8PROC_CATEGORY_PC ||
         enclosed_letter || clings(code);
}

char32_t first_code(std::string_view unit) { return unit.empty() ? U' ' : take_character(unit).code; }
bool is_mark(std::string_view unit) { return unit != unknown_spelling && !is_word_character(first_code(unit)); }
bool is_number(std::string_view unit) { return category(first_code(unit)) == UTF8PROC_CATEGORY_ND; }

/// Calls `visit(i, general, specific)` for each mark, with the keys of the two rules that may apply to it.
template <class Visit>
void for_each_mark(std::span<const std::string_view> units, const Visit& visit) {
  bool quoted = false;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (!is_mark(units[i])) continue;
    const std::string_view before = i > 0 ? units[i - 1] : "";
    const bool is_quote = std::ranges::count(units[i], '"') % 2 == 1;
    const bool in_number = is_number(before) && i + 1 < units.size() && is_number(units[i + 1]);
    const char* situation = is_quote && quoted ? "closing" : in_number ? "number" : "plain";
    quoted ^= is_quote;
    const std::string general = fmt::format("{}\t{}\t", units[i], situation);
    visit(i, general, general + std::string(before));
  }
}

/// For each side, how many more times a mark touched its neighbour than not.
struct Votes {
  int on_left = 0;
  int on_right = 0;

  /// The sides that won; `otherwise` decides where the lead is less than `margin`.
  unsigned sides(int margin, unsigned otherwise) const {
    const auto decide = [&](int lead, unsigned side) {
      return lead >= margin ? side : lead <= -margin ? 0 : otherwise & side;
    };
    return decide(on_left, left) | decide(on_right, right);
  }
};

}  // namespace

std::vector<std::string_view> split_punctuation(std::string_view text) {
  std::vector<std::string_view> units;
  for (std::string_view word : split_words(text)) {
    std::optional<bool> in_word;
    while (!word.empty()) {
      const Character next = take_character(word);
      const bool of_word = is_word_character(next.code);
      if (in_word == of_word) {
        units.back() = {units.back().begin(), next.bytes.end()};
      } else {
        units.push_back(next.bytes);
      }
      in_word = of_word;
    }
  }
  return units;
}

Spacing::Spacing(std::string_view table) {
  for (int number = 1; !table.empty(); ++number) {
    const std::string_view line = table.substr(0, table.find('\n'));
    table.remove_prefix(std::min(table.size(), line.size() + 1));
    const std::size_t last_tab = line.rfind('\t');
    const auto* const sides = std::ranges::find(side_names, trim(line.substr(last_tab + 1)));
    if (std::ranges::count(line, '\t') != 3 || sides == side_names.end())
      throw Error(fmt::format("line {} is not a spacing rule", number));
    rules_.emplace(line.substr(0, last_tab), sides - side_names.begin());
  }
}

Spacing Spacing::learn(std::span<const std::string> lines, const std::function<bool(std::string_view)>& kept) {
  TextMap<Votes> votes;
  for (const std::string& line : lines) {
    const std::string clean = clean_text(line);
    const std::vector<std::string_view> units = split_punctuation(clean);
    // Two marks that touched would be one unit, so only a word beside a mark has a vote.
    const auto vote = [&](std::size_t i) {
      if (i == 0 || i == units.size() || is_mark(units[i - 1]) == is_mark(units[i])) return 0;
      return units[i - 1].end() == units[i].begin() ? 1 : -1;
    };
    for_each_mark(units, [&](std::size_t i, const std::string& general, const std::string& specific) {
      if (!kept(units[i])) return;
      const auto cast = [&](Votes& tally) {
        tally.on_left += vote(i);
        tally.on_right += vote(i + 1);
      };
      cast(votes[general]);
      if (i > 0 && kept(units[i - 1])) cast(votes[specific]);
    });
  }

  Spacing spacing;
  for (const auto& [key, tally] : votes) {
    const std::string general = key.substr(0, key.rfind('\t') + 1);
    const unsigned usual = votes.at(general).sides(1, 0);
    // An exception needs more than one witness, or every slip of the pen would become a rule.
    const unsigned sides = key == general ? usual : tally.sides(2, usual);
    if (sides != (key == general ? 0 : usual)) spacing.rules_.emplace(key, sides);
  }
  return spacing;
}

std::string Spacing::join(std::span<const std::string_view> units) const {
  std::vector<unsigned> sides(units.size());
  for_each_mark(units, [&](std::size_t i, const std::string& general, const std::string& specific) {
    auto rule = rules_.find(specific);
    if (rule == rules_.end()) rule = rules_.find(general);
    if (rule != rules_.end()) sides[i] = rule->second;
  });
  const auto touches_previous = [&](std::size_t i) {
    if (is_mark(units[i - 1]) == is_mark(units[i])) return false;
    const bool inside_emoji = clings(first_code(units[i])) || units[i - 1].ends_with("\u200D");
    return inside_emoji || (sides[i - 1] & right) != 0 || (sides[i] & left) != 0;
  };
  std::string text;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (i > 0 && !touches_previous(i)) text += ' ';
    text += units[i];
  }
  return text;
}

std::string Spacing::table() const {
  std::string text;
  for (const auto& [key, sides] : rules_) text += fmt::format("{}\t{}\n", key, side_names.at(sides));
  return text;
}

}  // namespace heed
