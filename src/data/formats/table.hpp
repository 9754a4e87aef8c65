// Finds a table's title, header and body among its first rows, then streams the records.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "data/formats/formats.hpp"

namespace heed {

inline constexpr std::size_t max_row_cells = 20'000;

struct Row {
  std::vector<std::string> cells;
  std::size_t line = 0;
  std::size_t line_count = 1;
  const char* fault = nullptr;          ///< what is wrong with its quotes, if anything
  bool is_header = false;               ///< where the format says so
  std::vector<std::size_t> computed{};  ///< the cells that a spreadsheet shows otherwise than it stores them
  std::size_t blank_before = 0;         ///< the blank rows just above it

  /// The number of cells that hold text.
  std::size_t filled() const;
};

/// The most common number of cells among the rows that have several; 0 if none has.
std::size_t usual_width(const std::vector<Row>& rows);

class Table {
 public:
  /// What a row with too many cells means.
  enum class Kind {
    csv,        ///< a mistake, since quotes can protect a separator
    separated,  ///< a separator in the text
    sheet,      ///< a remark beside the table
  };

  Table(const Place& place, Kind kind, const ColumnRequest& request, const TakeRecord& take)
      : place_(place), kind_(kind), request_(request), take_(take) {}

  /// Takes the next row that is not blank.
  void add(Row row);
  void finish();
  bool has_columns() const { return columns_.has_value(); }

 private:
  void start();
  bool is_title(const Row& row) const;
  std::optional<std::size_t> find_header() const;
  void take_title_and_header();
  void allow_optional_columns();
  void choose_columns();
  void hand_over_blank(std::size_t line);
  void hand_over(Row& row);

  const Place& place_;
  Kind kind_;
  const ColumnRequest& request_;
  const TakeRecord& take_;
  std::vector<Row> rows_;  ///< the first ones
  std::size_t sampled_bytes_ = 0;
  std::vector<std::string> header_;
  std::size_t width_ = 0;
  std::optional<ChosenColumns> columns_;
  std::string fields_;
  std::size_t overflowing_ = 0;
  std::size_t last_overflowing_ = 0;
  bool met_computed_cell_ = false;
};

}  // namespace heed
