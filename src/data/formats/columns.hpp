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
  std::string name;       ///< empty without a header
  std::string example{};  ///< a cell, for messages
  bool holds_text = true;
  bool is_metadata = false;  ///< it hardly varies, as language codes do, or holds ids or URLs
  std::size_t bytes = 0;     ///< in the sample

  /// Whether it holds text, and is not named as an id or a remark.
  bool is_candidate() const;
};

/// `cells` are a sample of those that are not empty.
Column describe_column(std::string name, std::span<const std::string_view> cells);

struct ColumnPair {
  std::size_t source;
  std::size_t target;
};

/// The value of `--columns`.
class ColumnRequest {
 public:
  /// Throws UsageError unless `option` is empty or has two parts.
  explicit ColumnRequest(std::string_view option);

  /// One column, as both sides of the pair and with its white space kept. An empty `name` means the obvious one.
  static ColumnRequest single(std::string_view name);

  bool empty() const { return parts_.empty(); }
  bool is_single() const { return is_single_; }
  /// The source's and the target's, each as a `comparable_name`.
  const std::vector<std::string>& parts() const { return parts_; }
  /// Whether the request goes by name, and these cells hold all the names that it uses.
  bool is_named_by(std::span<const std::string> cells) const;

  /// The requested columns; without a request, those named as source and target, or the only two that hold text,
  /// with a warning that gives the direction. Otherwise throws an Error that names `file` and lists the columns.
  ColumnPair choose(std::span<const Column> columns, const std::string& file, const Warn& warn) const;

 private:
  std::vector<std::string> parts_;
  bool is_single_ = false;
};

/// Without differences of case or spacing.
std::string comparable_name(std::string_view name);
/// A name or a cell, short and safe enough for a message.
std::string excerpt_of(std::string_view text);

/// Whether a cell reads like a column's name: a language, its code, or a word such as `source`.
bool is_column_label(std::string_view cell);
/// The same, but only for those that would hardly be the first entry of a word list.
bool is_sure_column_label(std::string_view cell);

/// 2 if `tag` is the language tag `wanted`, 1 if it is a variant of it as `en-GB` is of `en`, or else 0.
int language_match(std::string_view wanted, std::string_view tag);

}  // namespace heed
