#include "data/formats/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include <heed/error.hpp>

#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "support/suggest.hpp"
#include "support/words.hpp"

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
    " label labels class intent sentiment text texts sentence sentences word words phrase phrases segment lang "
    "language translated translations ref "
    "question answer prompt response completion summary article grapheme graphemes phoneme phonemes spelling "
    "pronunciation ipa column col quelle ziel quelltext zieltext übersetzung cible ";
constexpr std::string_view language_names =
    " english german french spanish italian portuguese dutch russian ukrainian polish czech slovak slovenian croatian "
    "serbian bulgarian romanian hungarian greek turkish swedish danish norwegian finnish estonian latvian lithuanian "
    "icelandic irish welsh catalan basque arabic hebrew persian urdu hindi bengali tamil telugu marathi gujarati "
    "nepali chinese mandarin cantonese japanese korean vietnamese thai indonesian malay tagalog swahili hausa yoruba "
    "zulu "
    "amharic latin deutsch englisch französisch spanisch français anglais allemand español inglés italiano português ";
constexpr std::string_view language_codes =
    " en de fr es it pt nl ru uk pl cs sk sl hr sr bg ro hu el tr sv da nb fi et lv lt is ga cy ca eu ar he fa ur hi "
    "bn "
    "ta te mr gu ne zh ja ko vi th id ms tl sw ha yo zu am us gb br cn tw "
    "eng deu ger fra fre spa ita por nld rus ukr pol ces tur swe fin ara heb hin zho cmn jpn kor vie ind swa hau yor ";

bool listed(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos && list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::string snake_case_name(const Column& column) {
  return replace_all(replace_all(comparable_name(column.name), " ", "_"), ".", "_");
}

template <class Test>
std::vector<std::size_t> columns_where(std::span<const Column> columns, const Test& test) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (test(columns[i])) found.push_back(i);
  return found;
}

/// The columns that may hold a side. Metadata counts only if fewer than `wanted` would be left without it.
std::vector<std::size_t> text_columns(std::span<const Column> columns, std::size_t wanted) {
  auto texts =
      columns_where(columns, [](const Column& column) { return column.is_candidate() && !column.is_metadata; });
  if (texts.size() >= wanted) return texts;
  return columns_where(columns, [](const Column& column) { return column.is_candidate(); });
}

std::optional<ChosenColumns> pair_by_names(std::span<const Column> columns) {
  const auto named = [&](std::string_view names) {
    return columns_where(columns, [&](const Column& column) { return listed(names, snake_case_name(column)); });
  };
  const auto sources = named(source_names);
  const auto targets = named(target_names);
  if (sources.size() != 1 || targets.size() != 1) return std::nullopt;
  // `source` may say where the text is from, or its language.
  const auto texts = text_columns(columns, 2);
  if (columns[sources[0]].is_metadata && texts.size() >= 2 && std::ranges::count(texts, sources[0]) == 0)
    return std::nullopt;
  return ChosenColumns{sources[0], targets[0]};
}

/// The two columns that hold text, if there are just two beside keys, remarks and metadata.
std::optional<ChosenColumns> pair_by_order(std::span<const Column> columns) {
  if (columns.size() == 2 && columns[0].holds_text && columns[1].holds_text) return ChosenColumns{0, 1};
  const auto texts = text_columns(columns, 2);
  if (texts.size() == 2) return ChosenColumns{texts[0], texts[1]};
  return std::nullopt;
}

/// Alpaca's columns, or a prompt and its completion: the system message, the instruction, its input and the answer.
std::optional<ChosenColumns> conversation_columns(std::span<const Column> columns) {
  const auto named = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(columns, name, snake_case_name);
      if (found != columns.end()) return static_cast<std::size_t>(found - columns.begin());
    }
    return absent_column;
  };
  const ChosenColumns chosen{named({"system", "system_prompt"}), named({"instruction", "prompt", "question"}),
                             named({"input", "context"}), named({"output", "completion", "response", "answer"})};
  if (chosen[1] == absent_column || chosen[3] == absent_column) return std::nullopt;
  return chosen;
}

std::optional<std::size_t> obvious_column(std::span<const Column> columns) {
  const auto named = columns_where(columns, [](const Column& column) { return snake_case_name(column) == "text"; });
  if (named.size() == 1) return named[0];
  const auto texts = text_columns(columns, 1);
  std::size_t bytes = 0;
  for (const std::size_t i : texts) bytes += columns[i].bytes;
  for (const std::size_t i : texts)
    if (10 * columns[i].bytes >= 9 * bytes) return i;
  return std::nullopt;
}

std::vector<std::string> label_words_of(std::string_view cell) {
  constexpr std::size_t longest = 40;
  std::string name = comparable_name(cell.size() > longest ? "" : cell);
  std::ranges::replace_if(
      name, [](char byte) { return std::string_view("_-/()#:0123456789").find(byte) != std::string_view::npos; }, ' ');
  const std::vector<std::string_view> words = split_words(name);
  return {words.begin(), words.end()};
}

}  // namespace

std::string comparable_name(std::string_view name) { return case_folded(clean_text(name)); }

std::string excerpt_of(std::string_view text) {
  constexpr int width = 30;
  return truncate_to_width(printable(text.substr(0, 1000)), width);
}

// `id` and `no` are also Indonesian and Norwegian, whose cells have spaces.
bool Column::is_candidate() const {
  const std::string key = snake_case_name(*this);
  const bool is_key = listed(key_names, key) || key.ends_with("_id");
  return holds_text && !listed(remark_names, key) && !(is_key && example.find(' ') == std::string::npos);
}

Column describe_column(std::string name, std::span<const std::string_view> cells) {
  Column column{std::move(name), std::string(cells.empty() ? "" : cells[0].substr(0, 1000))};
  std::size_t codes = 0;
  std::size_t ids = 0;
  for (const std::string_view cell : cells) {
    column.bytes += cell.size();
    if (!std::ranges::all_of(cell, [](char byte) { return byte > ' ' && byte <= '~'; })) continue;
    ++codes;
    ids += cell.find_first_of("0123456789") != std::string_view::npos || cell.starts_with("http") ? 1 : 0;
  }
  const std::size_t count = cells.size();
  const std::size_t distinct = std::set(cells.begin(), cells.end()).size();
  // A sentence may stand a few times, once for each of its translations.
  const std::size_t few = codes == count ? count / 4 + 1 : count / 20 + 1;
  column.is_metadata = count >= 3 && (distinct <= few || 10 * ids >= 9 * count);
  return column;
}

ColumnRequest ColumnRequest::pair(std::string_view option) {
  ColumnRequest request(Kind::pair);
  if (option.empty()) return request;
  const std::size_t comma = option.find(',');
  request.parts_ = {comparable_name(option.substr(0, comma)), comparable_name(option.substr(comma + 1))};
  if (std::ranges::count(option, ',') != 1 || request.parts_[0].empty() || request.parts_[1].empty())
    throw UsageError(
        fmt::format("--columns takes two names or numbers from 1, such as en,de or 1,2, not '{}'", option));
  return request;
}

ColumnRequest ColumnRequest::text(std::string_view option) {
  ColumnRequest request(Kind::text);
  if (!option.empty()) request.parts_ = {comparable_name(option)};
  return request;
}

ColumnRequest ColumnRequest::documents(std::string_view option) {
  ColumnRequest request = option.find(',') == std::string_view::npos ? text(option) : pair(option);
  request.kind_ = Kind::documents;
  return request;
}

ColumnRequest ColumnRequest::named(std::vector<std::string> names, std::size_t required) {
  ColumnRequest request(Kind::named);
  request.names_ = std::move(names);
  request.required_ = required;
  return request;
}

ColumnRequest ColumnRequest::all(std::string_view option) {
  ColumnRequest request(Kind::all);
  for (std::size_t start = 0, end = 0; !option.empty() && end < option.size(); start = end + 1) {
    end = std::min(option.find(',', start), option.size());
    request.parts_.push_back(comparable_name(option.substr(start, end - start)));
  }
  return request;
}

bool ColumnRequest::is_named_by(std::span<const std::string> cells) const {
  const auto has = [&](const std::string& name) { return std::ranges::count(cells, name, comparable_name) > 0; };
  if (kind_ == Kind::named) return std::ranges::all_of(std::span(names_).first(required_), has);
  if (empty()) return !is_pair() && has("text");
  bool any = false;
  for (const std::string& part : parts_) {
    if (whole_number<std::size_t>(part)) continue;
    if (!has(part)) return false;
    any = true;
  }
  return any;
}

ChosenColumns ColumnRequest::choose_named(std::span<const Column> columns, const std::string& file) const {
  ChosenColumns chosen;
  for (const std::string& name : names_) {
    const auto found =
        columns_where(columns, [&](const Column& column) { return comparable_name(column.name) == name; });
    if (found.size() > 1 || (found.empty() && chosen.size() < required_))
      throw Error(fmt::format("{}: the first row must name the columns, with one called '{}'; they are: {}", file, name,
                              listing(columns)));
    chosen.push_back(found.empty() ? absent_column : found[0]);
  }
  // Other columns are remarks, unless they look like a slip of the pen.
  for (const Column& column : columns) {
    const std::string name = comparable_name(column.name);
    if (name.size() < 4 || !column.is_candidate() || std::ranges::count(names_, name) > 0) continue;
    if (const std::string hint = suggestion(name, names_); !hint.empty())
      throw Error(fmt::format("{}: the column '{}' has no meaning here{}", file, excerpt_of(column.name), hint));
  }
  return chosen;
}

ChosenColumns ColumnRequest::choose(std::span<const Column> columns, const std::string& file, const Warn& warn) const {
  if (kind_ == Kind::named) return choose_named(columns, file);
  if (takes_all()) {
    ChosenColumns every(columns.size());
    std::iota(every.begin(), every.end(), 0);
    return every;
  }
  if (empty() && !is_pair()) {
    if (const auto chosen = conversation_columns(columns); chosen && takes_conversations()) return *chosen;
    if (const auto column = obvious_column(columns)) return {*column};
    throw Error(
        fmt::format("{}: it is unclear which column holds the text; name one of: {} with --columns, or read the "
                    "file as plain text with --columns 0",
                    file, listing(columns)));
  }
  if (empty()) {
    if (const auto pair = pair_by_names(columns)) return *pair;
    if (const auto pair = pair_by_order(columns)) {
      // Programs that write JSON often sort the keys, so their order need not be the user's.
      if (warn)
        warn(fmt::format("{0}: taking column '{1}' as source and '{2}' as target; --columns {2},{1} reverses that",
                         file, names_of({pair->front()}, columns), names_of({pair->back()}, columns)));
      return *pair;
    }
    throw Error(
        fmt::format("{}: it is unclear which columns are source and target; choose two with --columns A,B from: {}",
                    file, listing(columns)));
  }
  const auto find = [&](const std::string& part) {
    if (const auto number = whole_number<std::size_t>(part); number && *number >= 1 && *number <= columns.size())
      return *number - 1;
    auto found = columns_where(columns, [&](const Column& column) { return comparable_name(column.name) == part; });
    if (found.empty() && listed(language_codes, part))
      found = columns_where(columns, [&](const Column& column) {
        return column.name.size() <= std::string_view("zho-Hans-CN").size() && language_match(part, column.name) > 0;
      });
    if (found.size() == 1) return found[0];
    throw Error(fmt::format("{}: there is {} column '{}'; choose {}, by name or number, from: {}", file,
                            found.empty() ? "no" : "more than one", part,
                            parts_.size() == 1 ? "one" : "two with --columns A,B", listing(columns)));
  };
  ChosenColumns chosen;
  std::ranges::transform(parts_, std::back_inserter(chosen), find);
  return chosen;
}

std::string listing(std::span<const Column> columns) {
  constexpr std::size_t most = 50;
  std::string text;
  for (std::size_t i = 0; i < std::min(columns.size(), most); ++i) {
    const Column& column = columns[i];
    const std::string label =
        column.name.empty() ? fmt::format("(\"{}\")", excerpt_of(column.example)) : excerpt_of(column.name);
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", i + 1, label);
  }
  return columns.size() > most ? text + ", …" : text;
}

std::string names_of(const ChosenColumns& chosen, std::span<const Column> columns) {
  std::string names;
  for (const std::size_t i : chosen) {
    if (i == absent_column) continue;
    names +=
        (names.empty() ? "" : ", ") + (columns[i].name.empty() ? std::to_string(i + 1) : excerpt_of(columns[i].name));
  }
  return names;
}

bool names_a_turn(std::string_view name) {
  return listed(" instruction prompt question output completion response answer ", comparable_name(name));
}

bool is_column_label(std::string_view cell) {
  const bool is_identifier = cell.find('_') != std::string::npos && cell.find(' ') == std::string::npos;
  const std::vector<std::string> words = label_words_of(cell);
  const auto known = [](std::string_view word) {
    return std::ranges::any_of(
        std::array{label_words, language_names, language_codes, remark_names, source_names, target_names},
        [&](std::string_view list) { return listed(list, word); });
  };
  return is_identifier ? std::ranges::any_of(words, known) : !words.empty() && std::ranges::all_of(words, known);
}

bool is_sure_column_label(std::string_view cell) {
  return is_column_label(cell) && std::ranges::any_of(label_words_of(cell), [](std::string_view word) {
           return listed(language_names, word) || listed(" en eng source src target tgt trg translation ", word);
         });
}

int language_match(std::string_view wanted, std::string_view tag) {
  const auto plain = [](char byte) { return byte == '_' ? '-' : byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte; };
  if (!std::ranges::equal(wanted, tag.substr(0, wanted.size()), {}, plain, plain)) return 0;
  return wanted.size() == tag.size() ? 2 : plain(tag[wanted.size()]) == '-' ? 1 : 0;
}

}  // namespace heed
