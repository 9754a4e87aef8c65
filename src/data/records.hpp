// The one reader of records. It tells plain text, tables, JSON, conversations and translators' files by their content.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/formats/columns.hpp"
#include "data/text_stream.hpp"
#include "support/chat_message.hpp"

namespace heed {

/// A row of a table, an object of JSON, or a unit of a translator's file.
struct Record {
  /// One for each column that was chosen. A conversation has `messages` in their place.
  std::vector<std::string> cells;
  std::size_t line = 0;  ///< where it starts in its file, from 1
  std::vector<ChatMessage> messages{};
  /// For showing which columns were chosen. It is valid during the call that hands the record over.
  std::string_view fields{};
  /// Likewise, if all columns were asked for: the name of each cell, or nothing for a table without a header.
  std::span<const std::string> names{};
};

/// It may move from its argument.
using TakeRecord = std::function<void(Record&)>;

/// Whether the name says that the file is a table or JSON Lines.
bool is_named_as_table(std::string_view file);

/// Whether a file that starts with `head` holds records and not plain text. A table without a header cannot be told
/// from text by its content, so the file's name counts as well.
bool holds_records(const TextStream& text, std::string_view head);

/// Streams the records in file order. Throws Error, with the file, the line and the cause, if the text is in no such
/// format, is broken, or lacks the columns.
void read_records(TextStream text, const ColumnRequest& request, const TakeRecord& take);

}  // namespace heed
