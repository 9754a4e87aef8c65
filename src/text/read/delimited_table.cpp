// Finds a table's title, header and body among its first rows, then streams the pairs.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "text/read/delimited.hpp"
#include "text/read/pair_formats.hpp"
#include "text/words.hpp"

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

std::set<std::string_view> labels_in(const Row& row) {
  std::set<std::string_view> labels;
  for (const std::string& cell : row.cells)
    if (is_column_label(cell)) labels.insert(cell);
  return labels;
}

/// Language codes are also words: `it` and `es` make a fine pair.
std::size_t count_long(const std::set<std::string_view>& labels) {
  return std::ranges::count_if(labels, [](std::string_view label) { return label.size() > 3; });
}

bool starts_with_header(std::span<const Row> rows) {
  const Row& first = rows[0];
  const auto labels = labels_in(first);
  const auto is_number = [](std::string_view cell) { return !cell.empty() && is_numeric(cell); };
  const bool tops_index = first.cells.size() > 2 && !is_number(first.cells[0]) && mostly(rows.subspan(1), 0, is_number);
  return labels.size() >= 2 || tops_index || (count_long(labels) == 1 && stands_out(rows));
}

class Table {
 public:
  Table(Lookahead& lines, const ColumnRequest& request) : lines_(lines), reader_(lines) {
    for (std::size_t first_line = lines.number(), count = lines.sample(50 * sampled_rows);
         rows_.size() < sampled_rows && lines.number() < first_line + count;) {
      std::optional<Row> row = reader_.next();
      if (!row) break;
      rows_.push_back(std::move(*row));
    }
    width_ = usual_width(rows_);
    if (width_ == 0 && !rows_.empty() && rows_[0].fault != nullptr) lines.refuse(rows_[0].line, rows_[0].fault);
    if (width_ == 0) lines.refuse(1, "no row has two cells; give files of plain sentences as --source and --target");
    take_title_and_header(request);
    allow_optional_columns();
    columns_ = choose_columns(request);
  }

  void read(const TakePair& take) {
    for (const Row& row : rows_) hand_over(row, take);
    while (const std::optional<Row> row = reader_.next()) hand_over(*row, take);
    if (overflowing_ > most_row_warnings)
      lines_.warn(last_overflowing_,
                  fmt::format("the last of {} rows left out for having too many cells", overflowing_));
  }

 private:
  /// Whether a row at the top cannot belong to the table, or is a comment.
  bool is_title(const Row& row) const {
    return row.cells.size() < width_ ? row.filled() < 2 || reader_.is_csv() : row.cells[0].starts_with("# ");
  }

  std::optional<std::size_t> find_header(const ColumnRequest& request) const {
    const std::size_t searched = std::min(rows_.size(), max_title_rows + 1);
    for (std::size_t i = 0; i < searched; ++i)
      if (request.is_named_by(rows_[i].cells)) return i;
    for (std::size_t i = 0; i < searched; ++i) {
      const Row& row = rows_[i];
      if (row.filled() < 2 || row.cells.size() < width_) continue;
      const Row* above = i > 0 ? &rows_[i - 1] : nullptr;
      const bool below_title = std::all_of(rows_.begin(), rows_.begin() + i, [&](const Row& earlier) {
        return is_title(earlier) || earlier.filled() < 2 || earlier.cells.size() != row.cells.size();
      });
      const bool set_apart = above != nullptr && above->line + above->line_count < row.line;
      const auto labels = labels_in(row);
      if (below_title ? starts_with_header(std::span(rows_).subspan(i))
                      : (set_apart ? labels.size() : count_long(labels)) >= 2)
        return i;
    }
    return std::nullopt;
  }

  void take_title_and_header(const ColumnRequest& request) {
    const std::optional<std::size_t> header = find_header(request);
    auto top =
        header ? rows_.begin() + *header : std::ranges::find_if(rows_, [&](const Row& row) { return !is_title(row); });
    if (top == rows_.end()) top = rows_.begin();
    if (top != rows_.begin()) lines_.warn(top->line, "the table starts here; what stands above is taken for a title");
    if (header) {
      header_ = std::move(top++->cells);
      width_ = header_.size();
    }
    rows_.erase(rows_.begin(), top);
    if (!header && stands_out(rows_))
      lines_.warn(rows_[0].line, "this row is read as a pair; if it is a header, give its names to --columns");
  }

  /// Between tabs, a longer row now and then is a tab in the text, while many are a column that not all rows have.
  void allow_optional_columns() {
    if (reader_.is_csv() || !header_.empty()) return;
    std::vector<std::size_t> widths;
    widths.reserve(rows_.size());
    for (const Row& row : rows_) widths.push_back(used_width(row));
    std::ranges::sort(widths, std::greater());
    const std::size_t tolerated = std::max<std::size_t>(1, rows_.size() / 20);
    if (tolerated < widths.size()) width_ = std::max(width_, widths[tolerated]);
  }

  ColumnPair choose_columns(const ColumnRequest& request) const {
    std::vector<Column> columns(width_);
    std::vector<std::size_t> used;
    for (std::size_t i = 0; i < width_; ++i) {
      const auto example = std::ranges::find_if(rows_, [&](const Row& row) { return !cell_at(row, i).empty(); });
      if (example != rows_.end()) columns[i].example = cell_at(*example, i);
      if (!header_.empty()) columns[i].name = header_[i];
      columns[i].holds_text = width_ == 2 || !mostly(rows_, i, is_numeric);
      if (example != rows_.end()) used.push_back(i);
    }
    if (!request.empty() || !header_.empty()) return request.choose(columns, lines_.name(), lines_.warnings());
    if (used.size() < 2) return {0, 1};
    if (used.size() > 2 && !(columns[used[0]].holds_text && columns[used[1]].holds_text))
      return request.choose(columns, lines_.name(), lines_.warnings());
    return {used[0], used[1]};
  }

  void hand_over(const Row& row, const TakePair& take) {
    if (row.fault != nullptr) lines_.refuse(row.line, row.fault);
    if (row.cells == header_) return;  // files that were joined
    if (row.cells.size() == 1 && is_code_fence(row.cells[0])) return;
    if (used_width(row) > width_) {
      const std::string cause = fmt::format("this row has {} cells where the table has {}", row.cells.size(), width_);
      if (reader_.is_csv()) lines_.refuse(row.line, cause + "; put quotes around cells that hold the separator");
      if (++overflowing_ <= most_row_warnings) lines_.warn(row.line, cause + ", so it is left out");
      last_overflowing_ = row.line;
      return;
    }
    TextPair pair{std::string(cell_at(row, columns_.source)), std::string(cell_at(row, columns_.target)), row.line};
    take(pair);
  }

  Lookahead& lines_;
  RowReader reader_;
  std::vector<Row> rows_;  ///< the first ones
  std::vector<std::string> header_;
  std::size_t width_ = 0;
  ColumnPair columns_{};
  std::size_t overflowing_ = 0;
  std::size_t last_overflowing_ = 0;
};

}  // namespace

void read_table(Lookahead& lines, const ColumnRequest& request, const TakePair& take) {
  Table(lines, request).read(take);
}

}  // namespace heed
