// The rows of TSV and CSV files.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "text/read/lookahead.hpp"

namespace heed {

struct Row {
  std::vector<std::string> cells;  ///< unquoted and trimmed, with spaces for line breaks
  std::size_t line = 0;
  std::size_t line_count = 1;
  const char* fault = nullptr;  ///< what is wrong with its quotes, if anything

  /// The number of cells that hold text.
  std::size_t filled() const;
};

/// The most common number of cells among the rows that have several; 0 if none has.
std::size_t usual_width(const std::vector<Row>& rows);

class RowReader {
 public:
  /// Finds the separator. Throws Error if the lines are not a table.
  explicit RowReader(Lookahead& lines);

  /// The next row that is not blank.
  std::optional<Row> next();
  /// Whether the format can protect a separator inside a cell, so that a row with too many cells is a mistake.
  bool is_csv() const { return separator_ == "," || separator_ == ";"; }

 private:
  Lookahead& lines_;
  std::string separator_;
  /// Without CSV's rules, this stays open until the first line that has a quote.
  std::optional<bool> quoted_;
};

}  // namespace heed
