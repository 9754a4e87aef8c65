#include "text/read/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include <heed/error.hpp>

#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

// Lists of words, each between spaces.
constexpr std::string_view source_names = " source src input source_text src_text input_text source_sentence original ";
constexpr std::string_view target_names =
    " target tgt trg output target_text tgt_text output_text target_sentence translation reference ";
constexpr std::string_view key_names = " id idx index key uid uuid guid no nr # ";
constexpr std::string_view remark_names =
    " note notes comment comments remark remarks domain category topic tag tags split status score date author url "
    "license licence attribution ";
constexpr std::string_view label_words =
    " text texts sentence sentences word words phrase phrases segment lang language translated translations ref "
    "question answer prompt response completion summary article grapheme graphemes phoneme phonemes spelling "
    "pronunciation ipa column col quelle ziel quelltext zieltext übersetzung cible "
    "english german french spanish italian portuguese dutch russian ukrainian polish czech slovak slovenian croatian "
    "serbian bulgarian romanian hungarian greek turkish swedish danish norwegian finnish estonian latvian lithuanian "
    "icelandic irish welsh catalan basque arabic hebrew persian urdu hindi bengali tamil telugu marathi gujarati "
    "nepali chinese mandarin cantonese japanese korean vietnamese thai indonesian malay tagalog swahili hausa yoruba "
    "zulu "
    "amharic latin deutsch englisch französisch spanisch français anglais allemand español inglés italiano português "
    "en de fr es it pt nl ru uk pl cs sk sl hr sr bg ro hu el tr sv da nb fi et lv lt is ga cy ca eu ar he fa ur hi bn "
    "ta te mr gu ne zh ja ko vi th id ms tl sw ha yo zu am us gb br cn tw "
    "eng deu ger fra fre spa ita por nld rus ukr pol ces tur swe fin ara heb hin zho cmn jpn kor vie ind swa hau yor ";

bool listed(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos && list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::string comparable(std::string_view name) { return case_folded(clean_text(name)); }

std::string shown(std::string_view text) {
  constexpr int width = 30;
  return truncate_to_width(printable(text), width);
}

std::string listing(std::span<const Column> columns) {
  constexpr std::size_t most = 50;
  std::string text;
  for (std::size_t i = 0; i < std::min(columns.size(), most); ++i) {
    const Column& column = columns[i];
    const std::string label = column.name.empty() ? fmt::format("(\"{}\")", shown(column.example)) : shown(column.name);
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", i + 1, label);
  }
  return columns.size() > most ? text + ", …" : text;
}

template <class Test>
std::vector<std::size_t> columns_where(std::span<const Column> columns, const Test& test) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (test(replace_all(comparable(columns[i].name), " ", "_"), columns[i])) found.push_back(i);
  return found;
}

std::optional<ColumnPair> pair_by_names(std::span<const Column> columns) {
  const auto named = [&](std::string_view names) {
    return columns_where(columns, [&](const std::string& name, const Column&) { return listed(names, name); });
  };
  const auto sources = named(source_names);
  const auto targets = named(target_names);
  if (sources.size() == 1 && targets.size() == 1) return ColumnPair{sources[0], targets[0]};
  return std::nullopt;
}

/// The two columns that hold text, if there are just two beside keys and remarks.
std::optional<ColumnPair> pair_by_order(std::span<const Column> columns) {
  if (columns.size() == 2 && columns[0].holds_text && columns[1].holds_text) return ColumnPair{0, 1};

  // `id` and `no` are also Indonesian and Norwegian, whose cells have spaces.
  const auto texts = columns_where(columns, [](const std::string& name, const Column& column) {
    const bool is_key = listed(key_names, name) || name.ends_with("_id");
    return column.holds_text && !listed(remark_names, name) &&
           !(is_key && column.example.find(' ') == std::string::npos);
  });
  if (texts.size() == 2) return ColumnPair{texts[0], texts[1]};
  return std::nullopt;
}

}  // namespace

ColumnRequest::ColumnRequest(std::string_view option) {
  if (option.empty()) return;
  const std::size_t comma = option.find(',');
  parts_ = {comparable(option.substr(0, comma)), comparable(option.substr(comma + 1))};
  if (std::ranges::count(option, ',') != 1 || parts_[0].empty() || parts_[1].empty())
    throw UsageError(
        fmt::format("--columns takes two names or numbers from 1, such as en,de or 1,2, not '{}'", option));
}

bool ColumnRequest::is_named_by(std::span<const std::string> cells) const {
  bool any = false;
  for (const std::string& part : parts_) {
    if (whole_number<std::size_t>(part)) continue;
    if (std::ranges::find(cells, part, comparable) == cells.end()) return false;
    any = true;
  }
  return any;
}

ColumnPair ColumnRequest::choose(std::span<const Column> columns, const std::string& file, const Warn& warn) const {
  if (empty()) {
    if (const auto pair = pair_by_names(columns)) return *pair;
    if (const auto pair = pair_by_order(columns)) {
      // Programs that write JSON often sort the keys, so their order need not be the user's.
      const auto label = [&](std::size_t i) {
        return columns[i].name.empty() ? std::to_string(i + 1) : shown(columns[i].name);
      };
      if (warn)
        warn(fmt::format("{0}: taking column '{1}' as source and '{2}' as target; --columns {2},{1} reverses that",
                         file, label(pair->source), label(pair->target)));
      return *pair;
    }
    throw Error(
        fmt::format("{}: it is unclear which columns are source and target; choose two with --columns A,B from: {}",
                    file, listing(columns)));
  }
  const auto find = [&](const std::string& part) {
    if (const auto number = whole_number<std::size_t>(part); number && *number >= 1 && *number <= columns.size())
      return *number - 1;
    const auto found = columns_where(
        columns, [&](const std::string&, const Column& column) { return comparable(column.name) == part; });
    if (found.size() == 1) return found[0];
    throw Error(fmt::format("{}: there is {} column '{}'; choose two with --columns A,B, by name or number, from: {}",
                            file, found.empty() ? "no" : "more than one", part, listing(columns)));
  };
  return {find(parts_[0]), find(parts_[1])};
}

bool is_column_label(std::string_view cell) {
  constexpr std::size_t longest = 40;
  if (cell.size() > longest) return false;
  std::string name = comparable(cell);
  const bool is_identifier = name.find('_') != std::string::npos && name.find(' ') == std::string::npos;
  std::ranges::replace_if(
      name,
      [](char byte) {
        return listed(" _ - / ( ) # : 0 1 2 3 4 5 6 7 8 9 ", {&byte, 1});
      },
      ' ');
  const std::vector<std::string_view> words = split_words(name);
  const auto known = [](std::string_view word) {
    return listed(label_words, word) || listed(remark_names, word) || listed(source_names, word) ||
           listed(target_names, word);
  };
  return is_identifier ? std::ranges::any_of(words, known) : !words.empty() && std::ranges::all_of(words, known);
}

}  // namespace heed
