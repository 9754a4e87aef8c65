// The rows of TSV and CSV files.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "data/formats/table.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t none = std::string_view::npos;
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

std::string find_separator(Lookahead& lines) {
  const std::string& first = *lines.peek(0);
  if (first.size() == 5 && first.starts_with("sep=")) {  // Excel's hint
    std::string separator = first.substr(4);
    lines.drop(1);
    return separator;
  }
  if (lines.verbatim() && first.find_first_of("\t;|, ") == none) return "\n";  // the header of a single column

  std::vector<std::string_view> best;
  std::size_t most = 1;
  for (const std::string_view separator : {"\t", " ||| ", ";", "|", ","}) {
    const std::size_t explained =
        std::max(lines_explained(lines, separator, true), lines_explained(lines, separator, false));
    if (explained > most) best.clear();
    if (explained >= most) best.push_back(separator);
    most = std::max(most, explained);
  }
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
  if (signs.bare_quote || std::ranges::any_of(quoted, [](const Row& row) { return row.fault != nullptr; }))
    return false;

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

void read_delimited(Lookahead& lines, const ColumnRequest& request, const TakePair& take) {
  const std::string separator = find_separator(lines);
  const bool is_csv = separator == "," || separator == ";" || separator == "\n";
  // Without CSV's rules, this stays open until the first line that has a quote.
  std::optional<bool> quoted = is_csv ? std::optional(true) : std::nullopt;
  Table table(lines, is_csv ? Table::Kind::csv : Table::Kind::separated, request, take);
  while (const std::string* line = lines.peek(0)) {
    if (!quoted && line->find('"') != none) quoted = quotes_are_markup(lines, separator);
    Row row = RowParser(lines, separator, quoted.value_or(false)).parse(0);
    lines.drop(row.line_count);
    if (row.filled() > 0 || row.fault != nullptr) table.add(std::move(row));
  }
  table.finish();
}

}  // namespace heed
