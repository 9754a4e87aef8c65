#include "data/formats/json_events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "data/formats/formats.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t max_json_nesting = 64;
constexpr std::size_t kept_key_bytes = 200;

bool is_json_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//") || is_code_fence(line);
}

/// Both the input and the SAX handler of nlohmann's parser.
class JsonEventReader {
 public:
  JsonEventReader(TextStream& text, const std::function<void(JsonEvent&)>& take, bool list_values)
      : text_(text), place_(text), take_(take), list_values_(list_values) {}

  void read(bool outer_strings) {
    for (bool in_comment = false; has_byte();) {
      const char byte = chunk_[at_];
      in_comment = byte != '\n' && byte != '\r' && (in_comment || byte == '#' || byte == '/' || byte == '`');
      token_bytes_ = 0;
      if (in_comment || std::string_view(" \t\r\n[],\uFEFF").find(byte) != std::string_view::npos) {
        after_bracket_ |= byte == '[' && !in_comment;
        advance();
        continue;
      }
      start_line_ = next_line_;
      const bool is_string = byte == '"' && outer_strings;
      if (byte != '{' && !is_string)
        place_.refuse(start_line_,
                      R"(a JSON object should start here, such as {"source": "…", "target": "…"} or {"text": "…"})");
      if (is_string) {
        line_ = start_line_;
        start_object(0);
        key_ = "text";
      }
      nlohmann::json::sax_parse(Iterator{this}, Iterator{this}, this, nlohmann::json::input_format_t::json, false);
      if (is_string) end_object();
    }
  }

  bool null() { return emit(JsonEvent::Kind::null); }
  bool boolean(bool value) { return emit(JsonEvent::Kind::literal, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return scalar(JsonEvent::Kind::literal, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return scalar(JsonEvent::Kind::literal, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return scalar(JsonEvent::Kind::literal, text); }
  bool string(std::string& text) { return scalar(JsonEvent::Kind::string, text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return emit(JsonEvent::Kind::object); }
  bool start_array(std::size_t /*size*/) { return emit(JsonEvent::Kind::list); }
  bool end_object() { return emit(JsonEvent::Kind::end); }
  bool end_array() { return emit(JsonEvent::Kind::end); }

  bool key(const std::string& name) {
    std::size_t size = std::min(name.size(), kept_key_bytes);
    while ((name[size] & 0xC0) == 0x80) --size;
    key_.assign(name, 0, size);
    token_bytes_ = 0;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(std::min(cause.find(": ") + 2, cause.size()));
    place_.refuse(line_,
                  fmt::format("not valid JSON{} ({}); fix or delete the line",
                              line_ == start_line_ ? "" : fmt::format(" in the object from line {}", start_line_),
                              truncate_to_width(printable(cause.substr(0, 1000)), 160)));
  }

 private:
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    JsonEventReader* reader;

    char operator*() const { return reader->chunk_[reader->at_]; }
    Iterator& operator++() {
      reader->advance();
      return *this;
    }
    bool operator==(const Iterator& /*end*/) const { return !reader->has_byte(); }
  };

  bool has_byte() {
    while (at_ == chunk_.size() && !ended_) {
      chunk_.clear();
      at_ = 0;
      try {
        ended_ = !text_.read(chunk_);
      } catch (const Error& error) {
        place_.refuse(next_line_, error.what());
      }
    }
    return at_ < chunk_.size();
  }

  void advance() {
    const char byte = chunk_[at_++];
    line_ = next_line_;
    next_line_ += byte == '\r' || (byte == '\n' && !after_cr_) ? 1 : 0;
    after_cr_ = byte == '\r';
    // The parser keeps all that it has read since the last string or number began.
    if (++token_bytes_ > max_line_bytes) place_.refuse(line_, "a JSON value does not end within 16 MiB");
  }

  bool scalar(JsonEvent::Kind kind, std::string text) {
    token_bytes_ = 0;
    return emit(kind, std::move(text));
  }

  bool emit(JsonEvent::Kind kind, std::string text = {}) {
    JsonEvent event{kind, std::exchange(key_, {}), std::move(text), line_, std::exchange(after_bracket_, false)};
    if (event.opens()) {
      if (lists_.size() == max_json_nesting)
        place_.refuse(line_, fmt::format("the JSON is nested more than {} deep", max_json_nesting));
      lists_.push_back(kind == JsonEvent::Kind::list);
    } else if (kind == JsonEvent::Kind::end) {
      lists_.pop_back();
    } else if (lists_.back() && !list_values_) {
      return true;
    }
    take_(event);
    return true;
  }

  TextStream& text_;
  Place place_;
  const std::function<void(JsonEvent&)>& take_;
  bool list_values_;
  std::string chunk_;
  std::size_t at_ = 0;
  bool ended_ = false;
  bool after_cr_ = false;
  bool after_bracket_ = false;
  std::size_t line_ = 1;       ///< of the last byte
  std::size_t next_line_ = 1;  ///< of the next one
  std::size_t start_line_ = 1;
  std::size_t token_bytes_ = 0;
  std::string key_;
  std::vector<bool> lists_;  ///< for each open container, whether it is one
};

/// Takes a JSON string off the front of `text`, with the whitespace after it. False if there is none.
bool take_json_string(std::string_view& text) {
  if (!text.starts_with('"')) return false;
  for (std::size_t i = 1; i < text.size() && static_cast<unsigned char>(text[i]) >= ' '; ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      text.remove_prefix(std::min(text.find_first_not_of(" \t", i + 1), text.size()));
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_surely_json(std::string_view head) {
  const std::string_view opening = head.substr(0, head.find_first_not_of("[{ \t\r\n"));
  head.remove_prefix(opening.size());
  if (opening.empty() || !take_json_string(head)) return false;
  return head.starts_with(opening.find('{') == std::string_view::npos ? ',' : ':');
}

bool starts_json_strings(std::string_view head, bool has_records) {
  if (head.starts_with('[')) return is_surely_json(head);
  const bool has_escape = head.find('\\') != std::string_view::npos;
  const bool may_be_cut = head.size() > format_head_bytes / 2;
  std::size_t count = 0;
  for (; take_json_string(head); ++count) {
    if (!head.empty() && head[0] != '\n' && head[0] != '\r') return false;
    head = head.substr(std::min(head.find_first_not_of(" \r\n"), head.size()));
  }
  if (!head.empty() && (!may_be_cut || head.find('\n') != std::string_view::npos)) return false;
  return count >= (has_records || has_escape ? 1 : 10);
}

// A table's first cell may start with a bracket too, but hardly with a quoted key after it.
bool starts_json_records(std::string_view head) {
  std::string opening;
  while (!head.empty() && opening.size() < 4) {
    const std::string_view line = trim(head.substr(0, head.find_first_of("\r\n")));
    head.remove_prefix(std::min(head.find_first_of("\r\n"), head.size() - 1) + 1);
    if (is_json_comment(line)) continue;
    if (opening.empty() && line.starts_with("[\"") && line.ends_with("\"]") &&
        line.find('\t') == std::string_view::npos)
      return true;
    for (const std::string_view word : split_words(line.substr(0, 100))) opening += word;
  }
  return opening.starts_with("[[\"") || opening.starts_with("{\"") || opening.starts_with("[{\"") ||
         opening.starts_with("[[{\"") || opening.starts_with("{'");
}

void read_json_events(TextStream& text, bool outer_strings, const std::function<void(JsonEvent&)>& take,
                      bool list_values) {
  JsonEventReader(text, take, list_values).read(outer_strings);
}

}  // namespace heed
