// Running text, with its line breaks and spaces as they are, and conversations.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/text_stream.hpp"
#include "support/chat_message.hpp"

namespace heed {

struct DocumentFiles {
  /// Files, folders, or `-`. A folder stands for the files that `list_folder` gives.
  std::vector<std::string> paths;
  /// The value of `--columns`. Without it, a file of plain text is one document, and so is each record of any other.
  std::optional<std::string> column{};
  /// Reads as the runs did whose checkpoints have the first rules: a file holds records only if its name says so, and
  /// never conversations, and a folder gives all its files that are not hidden.
  bool first_rules = false;
};

struct DocumentSink {
  /// Gets the documents that are not empty, in parts of whole characters.
  std::function<void(std::string_view part, bool starts_document)> text;
  /// Gets the conversations, each with a turn of the assistant, and its file and line. Without it they are refused.
  std::function<void(std::vector<ChatMessage>& messages, const std::string& place)> conversation{};
  /// Whether `<|endoftext|>`, with a line end after it, parts a text into two documents.
  bool ends_at_markers = true;
};

/// What was read.
struct DocumentReport {
  struct File {
    std::string path;
    std::size_t bytes = 0;  ///< of its text
    std::string fields{};   ///< that were chosen, if it holds records
  };

  std::vector<File> files;
  std::vector<std::string> left_out;  ///< of folders, for being ignored or generated
};

/// A folder's files that cannot be read are passed over with a warning.
DocumentReport for_each_document(const DocumentFiles& files, const ReadOptions& options, const DocumentSink& sink);

struct Documents {
  std::vector<std::string> texts;
  std::vector<std::vector<ChatMessage>> conversations;

  bool empty() const { return texts.empty() && conversations.empty(); }
};

Documents read_documents(const DocumentFiles& files, const ReadOptions& options);

}  // namespace heed
