#include "data/texts.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "data/formats/formats.hpp"

namespace heed {
namespace {

/// What a pipe has at hand, since its writer may be waiting for the answer to that. Opening brackets alone say nothing
/// yet.
std::string_view head_at_hand(TextStream& text) {
  std::string_view head = text.peek(1);
  const auto says_nothing = [&] {
    return head.find_first_of("\r\n") == std::string_view::npos ||
           (head.find_first_of("[{") == 0 && head.find_first_not_of("[{ \t\r\n") == std::string_view::npos);
  };
  for (std::size_t size = 0; size < head.size() && head.size() < format_head_bytes;) {
    size = head.size();
    if (says_nothing() || text.has_more_at_hand()) head = text.peek(size + 1);
  }
  return head;
}

}  // namespace

/// The parsers of JSON and XML push their records, so they run on a thread of their own, a bounded queue ahead.
class TextReader::Records {
 public:
  Records(TextStream text, ColumnRequest request) : is_file_(text.fraction_read().has_value()) {
    thread_ = std::thread([queue = queue_, text = std::move(text), request = std::move(request)]() mutable {
      std::exception_ptr failure;
      try {
        read_records(std::move(text), request, [&](Record& record) { queue->add(record); });
      } catch (...) {
        failure = std::current_exception();
      }
      queue->close(failure);
    });
  }

  /// A read from a pipe may never return, so that thread is not waited for.
  ~Records() {
    const bool had_ended = queue_->close(nullptr);
    is_file_ || had_ended ? thread_.join() : thread_.detach();
  }

  bool ready() {
    const std::lock_guard lock(queue_->mutex);
    return is_file_ || queue_->can_take();
  }

  std::optional<Record> next() { return queue_->take(); }

 private:
  struct Queue {
    struct Unwanted {};

    static std::size_t size_of(const Record& record) { return sizeof record + record.cells.front().size(); }
    bool can_take() const { return is_closed || !records.empty(); }

    void add(Record& record) {
      constexpr std::size_t most_bytes = 1 << 20;
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return is_closed || bytes < most_bytes; });
      if (is_closed) throw Unwanted();
      bytes += size_of(records.emplace_back(std::move(record)));
      changed.notify_all();
    }

    std::optional<Record> take() {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return can_take(); });
      if (records.empty() && failure) std::rethrow_exception(failure);
      if (records.empty()) return std::nullopt;
      Record record = std::move(records.front());
      records.pop_front();
      bytes -= size_of(record);
      changed.notify_all();
      return record;
    }

    /// Returns whether it was closed already.
    bool close(std::exception_ptr cause) {
      const std::lock_guard lock(mutex);
      failure = std::move(cause);
      changed.notify_all();
      return std::exchange(is_closed, true);
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Record> records;
    std::size_t bytes = 0;
    bool is_closed = false;
    std::exception_ptr failure;
  };

  bool is_file_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::thread thread_;
};

TextReader::TextReader(const std::string& path, const std::string& column, const ReadOptions& options) {
  TextStream text(path, options);
  name_ = text.name();
  if (column.empty() ? !holds_records(text, head_at_hand(text)) : column == no_columns) {
    lines_.emplace(std::move(text));
    return;
  }
  ColumnRequest request = ColumnRequest::text(column);
  request.keeps_blank_rows = true;
  records_ = std::make_unique<Records>(std::move(text), std::move(request));
}

TextReader::~TextReader() = default;

bool TextReader::next(std::string& text) {
  if (lines_) {
    const bool has_line = lines_->next(text);
    line_ = lines_->line_number();
    return has_line;
  }
  std::optional<Record> record = records_->next();
  if (!record) return false;
  text = std::move(record->cells.front());
  line_ = record->line;
  return true;
}

bool TextReader::ready() { return lines_ ? lines_->ready() : records_->ready(); }

}  // namespace heed
