// Whole records from JSON, as the rows of a table.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "data/formats/formats.hpp"
#include "data/formats/json_events.hpp"
#include "support/json.hpp"

namespace heed {
namespace {

constexpr std::size_t max_row_keys = 2000;

class JsonRows {
 public:
  JsonRows(Place place, const TakeRecord& take) : place_(std::move(place)), take_(take) {}

  void add(const JsonEvent& event) {
    if (event.kind == JsonEvent::Kind::end) return close();
    constexpr std::array wrappers{"data", "rows", "records", "examples", "items"};
    const bool is_wrapped = event.kind == JsonEvent::Kind::object && lists_ == std::vector{false, true} && is_first_ &&
                            depth_ == 0 && std::ranges::count(wrappers, outer_key_) > 0;
    if (is_wrapped) {
      depth_ = 2;
      names_.clear();
      columns_.clear();
    }
    if (lists_.size() == 1) outer_key_ = event.key;
    if (lists_.size() == depth_) {
      in_record_ =
          event.kind == JsonEvent::Kind::object && (depth_ == 0 || std::ranges::count(wrappers, outer_key_) > 0);
      record_ = {std::vector<std::string>(names_.size()), event.line};
      bytes_ = 0;
    } else if (in_record_) {
      write(event);
    }
    if (event.opens()) lists_.push_back(event.kind == JsonEvent::Kind::list);
  }

 private:
  void write(const JsonEvent& event) {
    const bool is_member = lists_.size() == depth_ + 1;
    if (is_member) {
      column_ = columns_.try_emplace(event.key, names_.size()).first->second;
      if (column_ == names_.size()) names_.push_back(event.key);
      record_.cells.resize(names_.size());
      record_.cells[column_].clear();
    }
    bytes_ += event.key.size() + event.text.size() + 1;
    if (names_.size() > max_row_keys || bytes_ > 2 * max_line_bytes)
      place_.refuse(record_.line, "the records have more than 2,000 keys, or this one has more than 32 MiB");
    std::string& cell = record_.cells[column_];
    if (!is_member && cell.back() != '[' && cell.back() != '{') cell += ',';
    if (!is_member && !lists_.back()) cell += json_string(event.key) + ':';
    if (event.opens()) {
      cell += event.kind == JsonEvent::Kind::list ? '[' : '{';
    } else if (is_member || event.kind == JsonEvent::Kind::literal) {
      cell += event.text;
    } else {
      cell += event.kind == JsonEvent::Kind::null ? "null" : json_string(event.text);
    }
  }

  void close() {
    const bool was_list = lists_.back();
    lists_.pop_back();
    if (!in_record_) return;
    if (lists_.size() > depth_) {
      record_.cells[column_] += was_list ? ']' : '}';
      return;
    }
    in_record_ = is_first_ = false;
    record_.names = names_;
    take_(record_);
  }

  Place place_;
  const TakeRecord& take_;
  std::vector<bool> lists_;  ///< for each open container, whether it is one
  std::size_t depth_ = 0;    ///< of the records
  std::string outer_key_;    ///< of the outermost object's latest member
  bool is_first_ = true, in_record_ = false;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> columns_;
  Record record_;
  std::size_t column_ = 0, bytes_ = 0;
};

}  // namespace

void read_json_rows(TextStream& text, const TakeRecord& take) {
  JsonRows rows(Place(text), take);
  read_json_events(
      text, true, [&](const JsonEvent& event) { rows.add(event); }, true);
}

}  // namespace heed
