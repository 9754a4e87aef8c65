// The rows of TSV and CSV files.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <utility>

#include "data/formats/table.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t none = std::string_view::npos;
/// No line holds it, so it is the separator of a table with one column.
constexpr std::string_view no_separator = "\n";
constexpr std::size_t max_row_lines = 1000;
constexpr std::size_t max_document_lines = 100'000;
constexpr std::size_t lines_to_find_separator = 200;
constexpr std::size_t lines_to_judge_quotes = 10'000;

/// What some rows show about how their writer used quotes.
struct QuoteSigns {
  bool doubled = false;       ///< `""` inside a quoted cell
  bool quoted_comma = false;  ///< Excel quotes a cell with a comma even between tabs
  bool quoted_needlessly = false;
  bool bare_quote = false;  ///< a cell that is not quoted holds a quote
  bool bare_comma = false;
  bool bare_text = false;

  void note_quoted(std::string_view cell) {
    doubled |= cell.find('"') != none;
    quoted_comma |= cell.find(',') != none;
    quoted_needlessly |= cell.find_first_of("\",;") == none;
  }
  void note_bare(std::string_view cell) {
    bare_quote |= cell.find('"') != none;
    bare_comma |= cell.find(',') != none;
    bare_text |= cell.find_first_not_of("0123456789.- ") != none;
  }
};

/// Reads rows from the lines ahead without taking them.
class RowParser {
 public:
  RowParser(Lookahead& lines, std::string_view separator, bool quoted)
      : lines_(lines), separator_(separator), quoted_(quoted) {}

  /// The row that starts at the line `ahead`, which exists.
  Row parse(std::size_t ahead) {
    Row row{{}, lines_.number() + ahead};
    rest_ = *lines_.peek(ahead);
    row_bytes_ = rest_.size();
    while (true) {
      const std::size_t first = rest_.find_first_not_of(' ');
      const bool opens = quoted_ && first != none && rest_[first] == '"';
      const std::string cell = opens ? take_quoted(ahead, row) : take_bare();
      row.cells.emplace_back(lines_.verbatim() ? cell : trim(cell));
      if (row.cells.size() > max_row_cells) row.fault = "the row has more than 20,000 cells; put one pair on each line";
      if (row.fault != nullptr && row.line_count > 1) cut_to_first_line(row);
      if (row.fault != nullptr || rest_.empty()) return row;
      rest_.remove_prefix(separator_.size());
    }
  }

  /// The rows that start in the next `count` lines and are not blank.
  std::vector<Row> parse_all(std::size_t count, bool up_to_a_fault = false) {
    std::vector<Row> rows;
    for (std::size_t ahead = 0; ahead < count;) {
      Row row = parse(ahead);
      ahead += row.line_count;
      if (row.filled() > 0 || row.fault != nullptr) rows.push_back(std::move(row));
      if (up_to_a_fault && !rows.empty() && rows.back().fault != nullptr) break;
    }
    return rows;
  }

  const QuoteSigns& signs() const { return signs_; }
  /// Calls `watch` with each cell that is not quoted.
  void watch_bare_cells(std::function<void(std::string_view)> watch) { watch_ = std::move(watch); }

 private:
  /// The lines after the first are read again as rows of their own, so a faulty row keeps no copy of them.
  void cut_to_first_line(Row& row) {
    row.line_count = 1;
    row.cells.resize(first_line_cells_);
    row.cells.emplace_back(trim(open_cell_));
    row.cells.shrink_to_fit();
  }

  std::string take_bare() {
    const std::string_view cell = rest_.substr(0, rest_.find(separator_));
    rest_.remove_prefix(cell.size());
    signs_.note_bare(cell);
    if (watch_) watch_(cell);
    return std::string(cell);
  }

  std::string take_quoted(std::size_t ahead, Row& row) {
    rest_.remove_prefix(rest_.find('"') + 1);
    std::string cell;
    while (true) {
      const std::size_t quote = rest_.find('"');
      cell += rest_.substr(0, quote);
      if (quote == none) {
        if (row.line_count == 1) {
          first_line_cells_ = row.cells.size();
          open_cell_ = cell;
        }
        cell += lines_.joint(ahead + row.line_count - 1);
        row_bytes_ += lines_.joint(ahead + row.line_count - 1).size();
        const std::string* following = lines_.peek(ahead + row.line_count++);
        if (following != nullptr) row_bytes_ += following->size();
        if (following == nullptr || row.line_count > (lines_.verbatim() ? max_document_lines : max_row_lines) ||
            row_bytes_ > max_line_bytes) {
          row.fault = lines_.verbatim() ? "a quote opens here and does not close within 100,000 lines or 16 MiB"
                                        : "a quote opens here and does not close within 1,000 lines or 16 MiB; close "
                                          "it, or double it if it is text";
          return {};
        }
        rest_ = *following;
        continue;
      }
      rest_.remove_prefix(quote + 1);
      if (!rest_.starts_with('"')) break;
      rest_.remove_prefix(1);
      cell += '"';
    }
    const std::string_view after = rest_.substr(0, rest_.find(separator_));
    rest_.remove_prefix(after.size());
    if (!is_blank(after))
      row.fault = "text follows a closing quote; put the whole cell in quotes and double those inside it, or use tabs";
    signs_.note_quoted(cell);
    return cell;
  }

  Lookahead& lines_;
  std::string_view separator_;
  bool quoted_;
  std::string_view rest_;
  std::size_t row_bytes_ = 0;
  std::size_t first_line_cells_ = 0;  ///< those that end on the row's first line
  std::string open_cell_;             ///< what that line has of the next
  QuoteSigns signs_;
  std::function<void(std::string_view)> watch_;
};

/// How many lines the separator explains, or 0 if they are too few for a table.
std::size_t lines_explained(Lookahead& lines, std::string_view separator, bool quoted) {
  const std::vector<Row> rows = RowParser(lines, separator, quoted).parse_all(lines.sample(lines_to_find_separator));
  const std::size_t width = usual_width(rows);
  std::size_t explained = 0;
  std::size_t fitting = 0;
  std::size_t below_title = 0;
  for (const Row& row : rows) {
    // Text is full of commas, but tabs are hardly ever there by chance.
    if (row.fault == nullptr && (separator == "\t" ? row.cells.size() > 1 : row.cells.size() == width)) {
      explained += row.line_count;
      ++fitting;
    }
    below_title += fitting > 0 ? 1 : 0;
  }
  return 2 * fitting >= below_title && 4 * fitting >= rows.size() ? explained : 0;
}

/// Whether `separator` looks like one in the cells that `other` leaves: outside quotes, and not as punctuation, which
/// has a space just after it or digits on both sides.
bool separates_within(Lookahead& lines, std::string_view other, std::string_view separator) {
  bool found = false;
  RowParser parser(lines, other, true);
  parser.watch_bare_cells([&](std::string_view cell) {
    const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
    for (std::size_t at = cell.find(separator); at != none && !found; at = cell.find(separator, at + 1)) {
      const char before = at > 0 ? cell[at - 1] : ' ';
      const char after = at + 1 < cell.size() ? cell[at + 1] : '"';
      const bool is_punctuation =
          (after == ' ' && before != ' ') || (separator == "," && is_digit(before) && is_digit(after));
      found = !is_punctuation || (separator != "," && separator != ";");
    }
  });
  const auto rows = parser.parse_all(lines.sample(lines_to_find_separator));
  return found || std::ranges::any_of(rows, [](const Row& row) { return row.fault != nullptr; });
}

/// Whether `separator` mostly has no space after it, unlike the punctuation of sentences.
bool has_tight_separator(Lookahead& lines, std::string_view separator) {
  const std::vector<Row> rows = RowParser(lines, separator, true).parse_all(lines.sample(lines_to_find_separator));
  const auto is_tight = [](const Row& row) { return row.cells.size() > 1 && !row.cells[1].starts_with(' '); };
  return 2 * std::ranges::count_if(rows, is_tight) > std::ssize(rows);
}

/// The cells of a line in which no quotes protect a separator, without the quotes around them.
std::vector<std::string> simple_cells(std::string_view line, std::string_view separator) {
  std::vector<std::string> cells;
  for (const auto cell : std::views::split(line, separator))
    cells.push_back(replace_all(trim(std::string_view(cell.begin(), cell.end())), "\"", ""));
  return cells;
}

/// Whether the line is two or more single words.
bool starts_with_names(std::string_view line, std::string_view separator) {
  const auto cells = simple_cells(line.substr(0, 2000), separator);
  return cells.size() > 1 && std::ranges::all_of(cells, [](const std::string& cell) {
           return cell.size() <= 40 && cell.find_first_of(" .!?()=\t") == none;
         });
}

std::string find_separator(Lookahead& lines) {
  const std::string& first = *lines.peek(0);
  if (first.size() == 5 && first.starts_with("sep=")) {  // Excel's hint
    std::string separator = first.substr(4);
    lines.drop(1);
    return separator;
  }
  if (lines.verbatim() && first.find_first_of("\t;|, ") == none) return std::string(no_separator);

  std::vector<std::string_view> best;
  std::size_t most = 1;
  for (const std::string_view separator : {"\t", " ||| ", ";", "|", ","}) {
    const std::size_t explained =
        std::max(lines_explained(lines, separator, true), lines_explained(lines, separator, false));
    // Where one column will do, sentences whose commas happen to split them evenly are that column.
    const bool is_punctuation = lines.verbatim() && !starts_with_names(first, separator) &&
                                (separator == "," || separator == ";") && !has_tight_separator(lines, separator);
    if (is_punctuation) continue;
    if (explained > most) best.clear();
    if (explained >= most) best.push_back(separator);
    most = std::max(most, explained);
  }
  if (best.empty() && lines.verbatim()) return std::string(no_separator);
  if (best.empty())
    throw Error(
        fmt::format("{}: this is not a table, since no tab, comma or semicolon splits its rows evenly; quote "
                    "cells that hold the separator, or give files of plain sentences as --source and --target",
                    lines.name()));

  if (best.front() == " ||| ") return " ||| ";  // which is never punctuation
  std::vector<std::string_view> likely;
  for (const std::string_view separator : best) {
    if (std::ranges::all_of(best, [&](std::string_view other) {
          return other == separator || separates_within(lines, other, separator);
        }))
      likely.push_back(separator);
  }
  if (likely.empty()) likely = best;
  if (likely.size() > 1 && likely[0] != "\t")
    lines.refuse(lines.number(), fmt::format("both '{0}' and '{1}' split the rows evenly; say which is the separator "
                                             "with a first line sep={0} or sep={1}",
                                             likely[0], likely[1]));
  return std::string(likely[0]);
}

/// Whether the lines ahead are quoted consistently, as a spreadsheet writes them. Otherwise their quotes are text.
bool quotes_are_markup(Lookahead& lines, std::string_view separator) {
  const std::size_t count = lines.sample(lines_to_judge_quotes);
  RowParser parser(lines, separator, true);
  const std::vector<Row> quoted = parser.parse_all(count, true);
  const QuoteSigns& signs = parser.signs();
  if (std::ranges::any_of(quoted, [](const Row& row) { return row.fault != nullptr; })) return false;
  if (separator == no_separator) return true;
  if (signs.bare_quote) return false;

  // Quotes that protect a separator or a line break make the table more regular; stray ones make it less so.
  const std::vector<Row> plain = RowParser(lines, separator, false).parse_all(count);
  const auto ragged = [](const std::vector<Row>& rows) {
    const std::size_t width = usual_width(rows);
    return std::ranges::count_if(rows, [&](const Row& row) { return row.cells.size() != width; });
  };
  if (ragged(quoted) != ragged(plain)) return ragged(quoted) < ragged(plain);
  if (quoted.size() != plain.size()) return false;
  return signs.doubled || !signs.bare_text || (signs.quoted_comma && !signs.bare_comma && !signs.quoted_needlessly);
}

}  // namespace

bool starts_with_table_header(std::string_view head) {
  const std::string_view first = head.substr(0, std::min<std::size_t>(head.find_first_of("\r\n"), 2000));
  if (first.size() == 5 && first.starts_with("sep=")) return true;
  const std::string_view body = trim(head.substr(first.size(), 4000));
  return std::ranges::any_of(std::array<std::string_view, 3>{"\t", ",", ";"}, [&](std::string_view separator) {
    const std::vector<std::string> names = simple_cells(first, separator);
    const auto is_known = [](const std::string& name) {
      return comparable_name(name) == "id" || (name.size() > 3 && is_column_label(name));
    };
    const auto is_name = [](const std::string& name) {
      return split_words(name).size() <= 3 && name.find_first_of(".!?()=") == none;
    };
    const bool is_spaced = separator != "\t" && first.find(std::string(separator) + ' ') != none;
    if (names.size() < 2 || is_spaced || !std::ranges::all_of(names, is_name)) return false;
    // The rows below must have as many cells, counted outside quotes. The last may be cut off.
    std::size_t rows = 0, fitting = 0, cells = 1;
    bool in_quotes = false;
    for (const char byte : std::string(body) + '\n') {
      in_quotes ^= byte == '"' && separator != "\t";
      cells += !in_quotes && byte == separator[0] ? 1 : 0;
      if (in_quotes || (byte != '\n' && byte != '\r') || cells == 1) continue;
      ++rows;
      fitting += std::exchange(cells, 1) == names.size() ? 1 : 0;
    }
    if (std::ranges::any_of(names, is_known)) return body.empty() || in_quotes || 2 * fitting > rows;
    // Names that heed does not know count only if they stand out as single words above sentences.
    const auto lines = static_cast<std::size_t>(std::ranges::count(body, '\n'));
    return starts_with_names(first, separator) && fitting >= 3 && fitting + 1 >= rows && 2 * fitting > lines &&
           static_cast<std::size_t>(std::ranges::count(body, ' ')) >= 3 * rows &&
           (separator == "\t" || first.find_first_of("0123456789") == none);
  });
}

void read_delimited(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take) {
  const std::string separator = find_separator(lines);
  const bool is_csv = separator == "," || separator == ";";
  // Without CSV's rules, this stays open until the first line that has a quote.
  std::optional<bool> quoted = is_csv ? std::optional(true) : std::nullopt;
  Table table(lines, is_csv ? Table::Kind::csv : Table::Kind::separated, request, take);
  std::size_t blank_rows = 0;
  while (const std::string* line = lines.peek(0)) {
    if (!quoted && line->find('"') != none) quoted = quotes_are_markup(lines, separator);
    Row row = RowParser(lines, separator, quoted.value_or(false)).parse(0);
    lines.drop(row.line_count);
    if (row.filled() == 0 && row.fault == nullptr) {
      ++blank_rows;
      continue;
    }
    row.blank_before = std::exchange(blank_rows, 0);
    table.add(std::move(row));
  }
  table.finish();
}

}  // namespace heed
