// Which two columns of a table, or fields of a JSON record, make a pair.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/errors.hpp"

namespace heed {

struct Column {
  std::string name;     ///< empty without a header
  std::string example;  ///< a cell, for messages
  bool holds_text = true;
};

struct ColumnPair {
  std::size_t source;
  std::size_t target;
};

/// The value of `--columns`.
class ColumnRequest {
 public:
  /// Throws UsageError unless `option` is empty or has two parts.
  explicit ColumnRequest(std::string_view option);

  bool empty() const { return parts_.empty(); }
  /// Whether the request goes by name, and these cells hold all the names that it uses.
  bool is_named_by(std::span<const std::string> cells) const;

  /// The requested columns; without a request, those named as source and target, or the only two that hold text,
  /// with a warning that gives the direction. Otherwise throws an Error that names `file` and lists the columns.
  ColumnPair choose(std::span<const Column> columns, const std::string& file, const Warn& warn) const;

 private:
  std::vector<std::string> parts_;
};

/// Whether a cell reads like a column's name: a language, its code, or a word such as `source`.
bool is_column_label(std::string_view cell);

}  // namespace heed
