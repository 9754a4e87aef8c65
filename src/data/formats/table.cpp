#include "data/formats/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t max_title_rows = 20;
constexpr std::size_t most_row_warnings = 5;

std::string_view cell_at(const Row& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : std::string_view();
}

bool is_numeric(std::string_view cell) { return cell.find_first_not_of("0123456789.,-") == std::string_view::npos; }
bool is_one_word(std::string_view cell) { return cell.find_first_of(" .!?") == std::string_view::npos; }

/// The number of cells up to the last that holds text.
std::size_t used_width(const Row& row) {
  return row.cells.rend() - std::find_if_not(row.cells.rbegin(), row.cells.rend(), is_blank);
}

/// Whether nine in ten of a column's cells pass the test.
bool mostly(std::span<const Row> rows, std::size_t column, bool (*test)(std::string_view)) {
  const std::size_t passed = std::ranges::count_if(rows, [&](const Row& row) { return test(cell_at(row, column)); });
  return !rows.empty() && 10 * passed >= 9 * rows.size();
}

/// Whether the first row is single words that stand above sentences.
bool stands_out(std::span<const Row> rows) {
  const auto is_sentence = [](std::string_view cell) { return cell.find(' ') != std::string_view::npos; };
  return rows.size() > 2 && std::ranges::all_of(rows[0].cells, is_one_word) &&
         mostly(rows.subspan(1), 1, is_sentence) &&
         (mostly(rows.subspan(1), 0, is_sentence) || mostly(rows.subspan(1), 2, is_sentence));
}

/// The first row's cells, without those that recur below it: a column of language codes starts with no name.
std::vector<std::string> possible_names(std::span<const Row> rows) {
  std::vector<std::string> names = rows[0].cells;
  std::vector<const Row*> others;
  for (const Row& row : rows)
    if (row.cells != names) others.push_back(&row);
  for (std::size_t i = 0; i < names.size() && names.size() > 2; ++i) {
    const auto repeats = std::ranges::count_if(others, [&](const Row* row) { return cell_at(*row, i) == names[i]; });
    if (repeats > 0 && 10 * repeats >= std::ssize(others)) names[i].clear();
  }
  return names;
}

/// Of the first row.
std::set<std::string> labels_in(std::span<const Row> rows) {
  std::set<std::string> labels;
  for (const std::string& cell : possible_names(rows))
    if (is_column_label(cell)) labels.insert(cell);
  return labels;
}

/// Language codes are also words: `it` and `es` make a fine pair.
std::size_t count_long(const std::set<std::string>& labels) {
  return std::ranges::count_if(labels, [](std::string_view label) { return label.size() > 3; });
}

bool starts_with_header(std::span<const Row> rows) {
  const Row& first = rows[0];
  const auto labels = labels_in(rows);
  const auto is_number = [](std::string_view cell) { return !cell.empty() && is_numeric(cell); };
  const bool tops_index = first.cells.size() > 2 && !is_number(first.cells[0]) && mostly(rows.subspan(1), 0, is_number);
  return labels.size() >= 2 || tops_index || (count_long(labels) == 1 && stands_out(rows));
}

/// Whether each cell could be a name: a few words that are neither a sentence nor a number.
bool reads_as_names(const Row& row, std::size_t most_words) {
  return std::ranges::all_of(row.cells, [&](std::string_view cell) {
    return cell.empty() || (cell.size() <= 40 && !is_numeric(cell) && split_words(cell).size() <= most_words &&
                            cell.find_first_of(".!?") == std::string_view::npos);
  });
}

}  // namespace

std::size_t Row::filled() const { return cells.size() - std::ranges::count(cells, std::string()); }

std::size_t usual_width(const std::vector<Row>& rows) {
  std::map<std::size_t, int> counts{{0, 0}};
  for (const Row& row : rows)
    if (row.cells.size() > 1 && row.fault == nullptr) ++counts[row.cells.size()];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

void Table::add(Row row) {
  if (columns_) return hand_over(row);
  for (const std::string& cell : row.cells) sampled_bytes_ += cell.size();
  rows_.push_back(std::move(row));
  if (rows_.size() == sampled_rows || sampled_bytes_ > max_line_bytes) start();
}

void Table::finish() {
  if (!columns_) start();
  if (overflowing_ > most_row_warnings)
    place_.warn(last_overflowing_, fmt::format("the last of {} rows left out for having too many cells", overflowing_));
}

void Table::start() {
  if (kind_ == Kind::sheet) {
    for (const Row& row : rows_) width_ = std::max(width_, row.cells.size());
    for (Row& row : rows_) row.cells.resize(width_);
  }
  width_ = std::max<std::size_t>(usual_width(rows_), !request_.is_pair() && !rows_.empty() ? 1 : 0);
  if (rows_.empty() && !request_.is_pair()) return;
  if (width_ == 0 && !rows_.empty() && rows_[0].fault != nullptr) place_.refuse(rows_[0].line, rows_[0].fault);
  if (width_ == 0) place_.refuse(1, "no row has two cells; give files of plain sentences as --source and --target");
  take_title_and_header();
  allow_optional_columns();
  choose_columns();
  for (Row& row : std::exchange(rows_, {})) hand_over(row);
}

/// Whether a row at the top cannot belong to the table, or is a comment.
bool Table::is_title(const Row& row) const {
  return row.cells.size() < width_ ? row.filled() < 2 || kind_ == Kind::csv : row.cells[0].starts_with("# ");
}

std::optional<std::size_t> Table::find_header() const {
  if (rows_[0].is_header) return 0;
  const std::size_t searched = std::min(rows_.size(), max_title_rows + 1);
  for (std::size_t i = 0; i < searched && (i == 0 || i + 1 < rows_.size()); ++i)
    if (request_.is_named_by(possible_names(std::span(rows_).subspan(i)))) return i;
  if (request_.takes_all() && width_ > 1) {
    // A name does not recur in its column, as a label does.
    const auto top = std::ranges::find_if(rows_, [&](const Row& row) { return row.filled() >= 2; });
    if (top == rows_.end() || !reads_as_names(*top, 4)) return std::nullopt;
    for (const Row& row : std::span(top + 1, rows_.end())) {
      for (std::size_t i = 0; i < top->cells.size() && row.cells != top->cells; ++i) {
        if (!top->cells[i].empty() && cell_at(row, i) == top->cells[i]) return std::nullopt;
      }
    }
    return top - rows_.begin();
  }
  // A list of words has no header, though its first row could be one.
  const bool is_word_list = width_ == 1 && count_long(labels_in(rows_)) == 0 && mostly(rows_, 0, is_one_word) &&
                            !mostly(std::span(rows_).subspan(1), 0, is_numeric);
  if (!request_.is_pair() && reads_as_names(rows_[0], width_ == 1 ? 1 : 3) && !is_word_list &&
      (reads_as_names(rows_[0], 1) || count_long(labels_in(rows_)) > 0))
    return 0;
  for (std::size_t i = 0; i < searched; ++i) {
    const Row& row = rows_[i];
    if (row.filled() < 2 || row.cells.size() < width_) continue;
    const Row* above = i > 0 ? &rows_[i - 1] : nullptr;
    const bool below_title = std::all_of(rows_.begin(), rows_.begin() + i, [&](const Row& earlier) {
      return is_title(earlier) || earlier.filled() < 2 || earlier.cells.size() != row.cells.size();
    });
    const bool set_apart = above != nullptr && above->line + above->line_count < row.line;
    const auto labels = labels_in(std::span(rows_).subspan(i));
    if (below_title ? starts_with_header(std::span(rows_).subspan(i))
                    : (set_apart ? labels.size() : count_long(labels)) >= 2)
      return i;
    if (below_title && i + 1 < rows_.size() && reads_as_names(row, 3) &&
        std::ranges::any_of(labels, is_sure_column_label)) {
      place_.warn(row.line, "this row is taken for a header; if it is a pair, put a header above it");
      return i;
    }
  }
  return std::nullopt;
}

void Table::take_title_and_header() {
  const std::optional<std::size_t> header = find_header();
  auto top =
      header ? rows_.begin() + *header : std::ranges::find_if(rows_, [&](const Row& row) { return !is_title(row); });
  if (top == rows_.end()) top = rows_.begin();
  if (top != rows_.begin()) place_.warn(top->line, "the table starts here; what stands above is taken for a title");
  if (header) {
    header_ = std::move(top++->cells);
    width_ = header_.size();
  }
  rows_.erase(rows_.begin(), top);
  if (!header) rows_[0].blank_before = 0;
  if (!header && request_.is_pair() &&
      (stands_out(rows_) || (count_long(labels_in(rows_)) > 0 && reads_as_names(rows_[0], 1))))
    place_.warn(rows_[0].line, "this row is read as a pair; if it is a header, give its names to --columns");
}

/// Between tabs, a longer row now and then is a tab in the text, while many are a column that not all rows have.
void Table::allow_optional_columns() {
  if (kind_ != Kind::separated || !header_.empty()) return;
  std::vector<std::size_t> widths;
  widths.reserve(rows_.size());
  for (const Row& row : rows_) widths.push_back(used_width(row));
  std::ranges::sort(widths, std::greater());
  const std::size_t tolerated = std::max<std::size_t>(1, rows_.size() / 20);
  if (tolerated < widths.size()) width_ = std::max(width_, widths[tolerated]);
}

void Table::choose_columns() {
  std::vector<Column> columns;
  std::vector<std::size_t> used;
  std::vector<std::size_t> varied;
  for (std::size_t i = 0; i < width_; ++i) {
    std::vector<std::string_view> cells;
    for (const Row& row : rows_)
      if (!cell_at(row, i).empty()) cells.push_back(cell_at(row, i));
    Column& column = columns.emplace_back(describe_column(header_.empty() ? "" : header_[i], cells));
    column.holds_text = width_ == 1 || (width_ == 2 && request_.is_pair()) || !mostly(rows_, i, is_numeric);
    if (!cells.empty()) used.push_back(i);
    if (column.holds_text && !column.is_metadata) varied.push_back(i);
  }
  if (request_.empty() && request_.is_pair() && header_.empty()) {
    const auto is_passed_over = [&](std::size_t i) {
      return !columns[i].holds_text || (columns[i].is_metadata && varied.size() >= 2);
    };
    if (used.size() < 2) used = {0, 1};
    if (used.size() == 2 || !(is_passed_over(used[0]) || is_passed_over(used[1]))) columns_ = {used[0], used[1]};
  }
  if (!columns_) columns_ = request_.choose(columns, place_.name(), place_.warnings());
  fields_ = names_of(*columns_, columns);
}

void Table::hand_over_blank(std::size_t line) {
  Record blank{std::vector<std::string>(columns_->size()), line};
  if (request_.keeps_blank_rows) take_(blank);
}

void Table::hand_over(Row& row) {
  for (std::size_t i = row.blank_before; i > 0 && request_.keeps_blank_rows; --i) hand_over_blank(row.line - i);
  if (row.fault != nullptr) place_.refuse(row.line, row.fault);
  if (kind_ == Kind::sheet) row.cells.resize(width_);
  if (row.cells == header_) return;  // files that were joined
  if (row.is_header) place_.refuse(row.line, "a table with other columns starts here; put it in a file of its own");
  if (row.cells.size() == 1 && width_ > 1 && is_code_fence(row.cells[0])) return;
  if (used_width(row) > width_) {
    const std::string cause = fmt::format("this row has {} cells where the table has {}", row.cells.size(), width_);
    if ((kind_ == Kind::csv && !request_.keeps_blank_rows) || !request_.is_pair())
      place_.refuse(row.line, cause + "; put quotes around cells that hold the separator");
    if (++overflowing_ <= most_row_warnings) place_.warn(row.line, cause + ", so it is left out");
    last_overflowing_ = row.line;
    return hand_over_blank(row.line);
  }
  for (const std::size_t column : row.computed) {
    if (std::ranges::count(*columns_, column) > 0 && !std::exchange(met_computed_cell_, true))
      place_.warn(row.line,
                  "dates, formatted numbers and formulas without a result, the first in this row, are read "
                  "as they are stored and not as they are shown; to get what is shown, save the sheet as CSV");
  }
  Record record{.cells = {}, .line = row.line, .fields = fields_, .names = header_};
  for (const std::size_t column : *columns_) record.cells.emplace_back(cell_at(row, column));
  take_(record);
}

}  // namespace heed
