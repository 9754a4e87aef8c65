// Which columns of a table, or fields of JSON records, a command wants.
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

/// For each cell of a record, the column that it comes from, or `absent_column`.
using ChosenColumns = std::vector<std::size_t>;
inline constexpr std::size_t absent_column = -1;

/// The value of `--columns` that makes any file plain text.
inline constexpr std::string_view no_columns = "0";

/// What a command asks of a file. An `option` is the value of `--columns`: names or numbers from 1, or empty for the
/// obvious columns. Cells keep their whitespace, except that each side of a pair is one trimmed line.
class ColumnRequest {
 public:
  /// A source and a target. Throws UsageError unless `option` is empty or has two parts.
  static ColumnRequest pair(std::string_view option);
  static ColumnRequest text(std::string_view option);
  /// A text or a conversation. Two parts in `option` are the user's and the assistant's turns.
  static ColumnRequest documents(std::string_view option);
  /// Columns by their names, of which the first `required` must be there.
  static ColumnRequest named(std::vector<std::string> names, std::size_t required);
  /// Every column, with its name. `option` lists names that the header has, and so helps to find that.
  static ColumnRequest all(std::string_view option);

  bool takes_all() const { return kind_ == Kind::all; }
  bool is_pair() const { return kind_ == Kind::pair; }
  bool takes_conversations() const { return kind_ == Kind::documents; }
  /// Whether the user named no column.
  bool empty() const { return parts_.empty(); }
  /// Those of the option, each as a `comparable_name`.
  const std::vector<std::string>& parts() const { return parts_; }
  /// Whether the request goes by name, and these cells hold all the names that it needs.
  bool is_named_by(std::span<const std::string> cells) const;

  /// The requested columns, or else the obvious ones. If just their order makes two a pair, a warning gives the
  /// direction. Otherwise throws an Error that names `file` and lists the columns.
  ChosenColumns choose(std::span<const Column> columns, const std::string& file, const Warn& warn) const;

  /// Whether a row that is blank, or has too many cells, gives a record of empty cells in its place.
  bool keeps_blank_rows = false;
  /// Whether a JSON record may have its text under another key than the obvious one, and be left out.
  bool allows_other_keys = false;

 private:
  enum class Kind { pair, text, documents, named, all };

  explicit ColumnRequest(Kind kind) : kind_(kind) {}
  ChosenColumns choose_named(std::span<const Column> columns, const std::string& file) const;

  Kind kind_;
  std::vector<std::string> parts_;
  std::vector<std::string> names_;
  std::size_t required_ = 0;
};

/// Whether a column of this name would hold the instruction or the answer of a conversation.
bool names_a_turn(std::string_view name);

/// For messages: the number and the name of each.
std::string listing(std::span<const Column> columns);
/// For messages: the names of those columns, or their numbers.
std::string names_of(const ChosenColumns& chosen, std::span<const Column> columns);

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
