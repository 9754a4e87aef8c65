#include "data/documents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "data/formats/formats.hpp"
#include "data/source_folder.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Whether JSON is one object over several lines, as a program's settings are.
bool is_lone_object(std::string_view head) {
  return trim(head.substr(0, head.find('\n'))).ends_with('{') && trim(head).starts_with('{');
}

/// Hands on a text that comes in parts, as the documents that its end-of-text markers part it into.
class MarkerSplitter {
 public:
  MarkerSplitter(const DocumentSink& sink, bool splits) : sink_(sink), splits_(splits) {}

  void add(std::string_view part, bool is_last) {
    constexpr std::string_view marker = "<|endoftext|>";
    pending_ += part;
    std::string_view rest = pending_;
    // A marker and its line end may be cut in two by the end of a part, so the last few bytes wait for the next.
    const std::size_t waiting = is_last || !splits_ ? 0 : marker.size() + 2;
    for (std::size_t at = 0; splits_ && (at = rest.find(marker)) != rest.npos && at + waiting <= rest.size();) {
      hand_on(rest.substr(0, at));
      rest.remove_prefix(at + marker.size());
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : rest.starts_with('\n') ? 1 : 0);
      starts_document_ = true;
    }
    std::size_t ready = rest.size() - std::min(waiting, rest.size());
    while (ready > 0 && ready < rest.size() && !starts_character(rest[ready])) --ready;
    hand_on(rest.substr(0, ready));
    pending_ = std::string(rest.substr(ready));
  }

 private:
  void hand_on(std::string_view part) {
    if (!part.empty()) sink_.text(part, std::exchange(starts_document_, false));
  }

  const DocumentSink& sink_;
  bool splits_;
  bool starts_document_ = true;
  std::string pending_;
};

class DocumentReader {
 public:
  DocumentReader(const DocumentFiles& files, const ReadOptions& options, const DocumentSink& sink)
      : files_(files), options_(options), sink_(sink) {}

  void read_folder(const std::string& folder) {
    const FolderListing listing = list_folder(folder, files_.first_rules);
    report.left_out.insert(report.left_out.end(), listing.left_out.begin(), listing.left_out.end());
    std::size_t skipped = 0;
    std::string first_cause;
    for (const std::string& file : listing.files) {
      try {
        read_file(file, true);
      } catch (const Error& fault) {
        if (file_.bytes > 0) throw;
        if (skipped++ == 0) first_cause = fault.what();
      }
    }
    if (skipped > 0 && options_.warn)
      options_.warn(fmt::format("{}: skipped {} {} that cannot be read as text, such as {}", folder, skipped,
                                skipped == 1 ? "file" : "files", first_cause));
  }

  void read_file(const std::string& path, bool in_folder) {
    file_ = {path};
    warnings_.clear();
    TextStream text(path, {options_.encoding, [&](const std::string& warning) { warnings_.push_back(warning); }});
    const std::string_view head = text.peek(format_head_bytes);
    if (in_folder && !files_.first_rules && is_marked_as_generated(head)) return report.left_out.push_back(path);
    const bool goes_by_name = files_.first_rules || (in_folder && is_lone_object(head));
    const bool has_records = files_.column  ? files_.column != no_columns
                             : goes_by_name ? is_named_as_table(path)
                                            : holds_records(text, head);
    has_records ? read_each_record(std::move(text)) : read_whole(text);
    count(0);
    if (file_.bytes > 0) report.files.push_back(file_);
  }

  DocumentReport report;

 private:
  /// Warnings wait until the file has turned out to be text.
  void count(std::size_t bytes) {
    file_.bytes += bytes;
    for (const std::string& warning : std::exchange(warnings_, {}))
      if (options_.warn) options_.warn(warning);
  }

  MarkerSplitter splitter() const { return {sink_, sink_.ends_at_markers && !files_.first_rules}; }

  void read_whole(TextStream& text) {
    MarkerSplitter documents = splitter();
    std::size_t line = 1;
    std::string part;
    for (bool more = true; more; part.clear()) {
      try {
        more = text.read(part);
      } catch (const Error& fault) {
        throw Error(fmt::format("{}:{}: {}", text.name(), line, fault.what()));
      }
      const auto zero = std::ranges::find(part, '\0');
      line += std::count(part.begin(), zero, '\n');
      if (zero != part.end())
        throw Error(fmt::format("{}:{}: the line holds a zero byte, which text does not", text.name(), line));
      if (!part.empty()) count(part.size());
      documents.add(part, !more);
    }
  }

  void read_each_record(TextStream text) {
    const std::string name = text.name(), column = files_.column.value_or("");
    ColumnRequest request = files_.first_rules ? ColumnRequest::text(column) : ColumnRequest::documents(column);
    request.allows_other_keys = files_.first_rules;
    read_records(std::move(text), request, [&](Record& record) {
      if (file_.bytes == 0) file_.fields = record.fields;
      if (!record.messages.empty()) return take_conversation(record.messages, fmt::format("{}:{}", name, record.line));
      if (record.cells.front().empty()) return;
      count(record.cells.front().size());
      splitter().add(record.cells.front(), true);
    });
    if (const std::size_t count = std::exchange(empty_answers_, 0); count > 0)
      warnings_.push_back(fmt::format("{}: conversations with an empty answer are left out: {}, the first here",
                                      first_empty_answer_, count));
  }

  void take_conversation(std::vector<ChatMessage>& messages, const std::string& place) {
    if (!sink_.conversation) throw Error(place + ": this is a conversation; choose one field of it with --columns");
    if (std::ranges::count(messages, "assistant", &ChatMessage::role) == 0)
      throw Error(place +
                  ": this conversation has no turn of the assistant, so nothing to learn or score; take it out");
    // It would teach the model to say nothing.
    if (messages.back().role == "assistant" && is_blank(messages.back().content)) {
      if (empty_answers_++ == 0) first_empty_answer_ = place;
      return;
    }
    for (const ChatMessage& message : messages) count(message.role.size() + message.content.size());
    sink_.conversation(messages, place);
  }

  const DocumentFiles& files_;
  const ReadOptions& options_;
  const DocumentSink& sink_;
  DocumentReport::File file_;  ///< the one that is being read
  std::vector<std::string> warnings_;
  std::size_t empty_answers_ = 0;
  std::string first_empty_answer_;
};

}  // namespace

DocumentReport for_each_document(const DocumentFiles& files, const ReadOptions& options, const DocumentSink& sink) {
  DocumentReader reader(files, options, sink);
  for (const std::string& path : files.paths) {
    std::error_code absent;
    std::filesystem::is_directory(path, absent) ? reader.read_folder(path) : reader.read_file(path, false);
  }
  return std::move(reader.report);
}

Documents read_documents(const DocumentFiles& files, const ReadOptions& options) {
  Documents all;
  for_each_document(
      files, options,
      {[&](std::string_view part, bool starts) { (starts ? all.texts.emplace_back() : all.texts.back()) += part; },
       [&](std::vector<ChatMessage>& messages, const std::string&) {
         all.conversations.push_back(std::move(messages));
       }});
  return all;
}

}  // namespace heed
