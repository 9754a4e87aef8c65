// Running text, with its line breaks and spaces as they are.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/text_stream.hpp"

namespace heed {

struct DocumentFiles {
  /// Files, folders, or `-`. A folder stands for the files in it and below, in the order of their names, without those
  /// that are hidden.
  std::vector<std::string> paths;
  /// With one, each of that column's cells is a document. Without, each file is, unless its name says that it is a
  /// table or JSON Lines.
  std::optional<std::string> column{};
};

/// Hands over the documents that are not empty, in parts of whole characters. A folder's files that are not text are
/// passed over with a warning.
void for_each_document(const DocumentFiles& files, const ReadOptions& options,
                       const std::function<void(std::string_view part, bool starts_document)>& take);

std::vector<std::string> read_documents(const DocumentFiles& files, const ReadOptions& options);

}  // namespace heed
