// Records with all their columns, for commands that choose among them by content, or pass them on.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/records.hpp"

namespace heed {

struct RowTable {
  std::string file;
  /// One for each column, and empty where the table has no header.
  std::vector<std::string> names;
  /// Each has a cell for every column.
  std::vector<Record> rows;

  /// As "tickets.csv:12".
  std::string place(const Record& row) const { return file + ':' + std::to_string(row.line); }
  /// From the first rows.
  std::vector<Column> columns() const;
  /// The first of these names that a column has, whatever its case, or `absent_column`.
  std::size_t find(std::initializer_list<std::string_view> wanted) const;
  /// Those that `--columns` lists. Throws Error, naming all columns, for one that is not there.
  ChosenColumns chosen_by(std::string_view option) const;
};

/// `option` is the value of `--columns`. It calls `take` with up to `most` rows at a time, and at least once.
void for_each_row(TextStream text, std::string_view option, std::size_t most,
                  const std::function<void(RowTable&)>& take);
RowTable read_rows(TextStream text, std::string_view option);

/// The elements of a cell that holds a list of strings or numbers, as JSON or Python writes it. Otherwise nothing.
std::optional<std::vector<std::string>> list_in(std::string_view cell);

/// A line of CSV. A cell that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_line(std::span<const std::string> cells, char separator = ',');

}  // namespace heed
