#include "data/formats/json_messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "support/suggest.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

bool is_role_key(std::string_view key) { return key == "role" || key == "from"; }
bool is_content_key(std::string_view key) { return key == "content" || key == "value"; }

/// The name that chat templates know the speaker by, or nothing.
std::string_view standard_role(std::string_view name) {
  static const std::map<std::string, std::string_view> roles{
      {"system", "system"},       {"developer", "system"}, {"user", "user"},         {"human", "user"},
      {"assistant", "assistant"}, {"gpt", "assistant"},    {"chatgpt", "assistant"}, {"bot", "assistant"},
      {"model", "assistant"},     {"bing", "assistant"},   {"bard", "assistant"},    {"tool", "tool"}};
  const auto found = roles.find(comparable_name(name.substr(0, 20)));
  return found == roles.end() ? "" : found->second;
}

}  // namespace

bool holds_messages(std::span<const JsonEvent> sample) {
  struct Seen {
    bool role = false, content = false;
  };
  std::vector<Seen> open;
  for (const JsonEvent& event : sample) {
    if (!open.empty()) {
      open.back().role |= is_role_key(event.key) && !standard_role(event.text).empty();
      open.back().content |= is_content_key(event.key);
      if (open.back().role && open.back().content) return true;
      if (event.kind == JsonEvent::Kind::end) open.pop_back();
    }
    if (event.opens()) open.emplace_back();
  }
  return false;
}

void JsonMessages::add(const JsonEvent& event) {
  if (event.kind == JsonEvent::Kind::end) return close();
  if (event.starts_outer_list) hand_over(bare_);
  if (!open_.empty()) add_value(event);
  if (event.opens()) open_.push_back({event.key, event.kind == JsonEvent::Kind::list, event.line});
}

void JsonMessages::add_value(const JsonEvent& event) {
  // A message's content may be a list of parts, of which each has a type.
  const std::size_t depth = open_.size();
  const bool in_part = depth >= 3 && open_[depth - 2].is_list && is_content_key(open_[depth - 2].key);
  Container& object = open_[depth - (in_part ? 3 : 1)];
  const bool is_string = event.kind == JsonEvent::Kind::string;
  if (in_part ? event.key == "text" : is_content_key(event.key)) {
    object.content = std::move(object.content).value_or("") + event.text;
    if (object.content->size() > max_conversation_bytes)
      place_.refuse(object.line, "this message is longer than 32 MiB");
    if (event.kind == JsonEvent::Kind::object) object.unsupported = "an object for its content";
  } else if (in_part) {
    if (event.key == "type" && !event.text.ends_with("text"))
      object.unsupported = fmt::format("a part of the type '{}'", excerpt_of(event.text));
  } else if (is_role_key(event.key) && is_string) {
    object.role = event.text;
  } else if (event.key == "system" && is_string) {
    object.system = event.text;
  } else if (event.key == "weight" && event.text == "0") {
    object.unsupported = "a weight of 0";
  } else if (event.kind == JsonEvent::Kind::object && open_.back().key == "tool_calls" && depth >= 2) {
    open_[depth - 2].unsupported = "tool calls";
  }
}

void JsonMessages::close() {
  Container closed = std::move(open_.back());
  open_.pop_back();
  Container& parent = open_.empty() ? bare_ : open_.back();
  if (closed.role && parent.is_list && closed.messages.empty() &&
      (closed.content || !standard_role(*closed.role).empty())) {
    if (!closed.unsupported.empty())
      place_.refuse(closed.line, fmt::format("this message has {}, and heed reads just the text of messages; take the "
                                             "conversation out of the file",
                                             closed.unsupported));
    const std::string_view role = standard_role(*closed.role);
    // Its turns would silently be left out of the loss.
    if (const std::vector<std::string> usual{"assistant", "system"};
        role.empty() && !suggestion(*closed.role, usual).empty())
      place_.refuse(closed.line,
                    fmt::format("there is no role '{}'{}", excerpt_of(*closed.role), suggestion(*closed.role, usual)));
    if (&parent == &bare_ && bare_.messages.empty()) bare_.line = closed.line;
    const ChatMessage& message = parent.messages.emplace_back(
        ChatMessage{role.empty() ? *closed.role : std::string(role), std::move(closed.content).value_or("")});
    bytes_ += message.role.size() + message.content.size();
    if (parent.messages.size() > max_messages || bytes_ > max_conversation_bytes)
      place_.refuse(closed.line, "this conversation has more than 100,000 messages, or 32 MiB of them");
  } else if (closed.is_list && !parent.is_list && !closed.messages.empty()) {
    // Data for preference tuning has two lists of answers, which are no conversation if they are joined.
    if (!parent.messages.empty() && closed.key != "completion" && parent.messages_key != "completion")
      place_.refuse(closed.line, fmt::format("this record has messages under both '{}' and '{}'; keep one list",
                                             excerpt_of(parent.messages_key), excerpt_of(closed.key)));
    const bool is_prompt_last = parent.messages_key == "completion";
    parent.messages.insert(is_prompt_last ? parent.messages.begin() : parent.messages.end(), closed.messages.begin(),
                           closed.messages.end());
    parent.messages_key = closed.key;
  } else if (!closed.messages.empty() || closed.has_conversations) {
    parent.has_conversations = true;
    hand_over(closed);
  } else if (!closed.is_list && parent.is_list && parent.stray_line == 0) {
    parent.stray_line = closed.line;
  }
  if (parent.stray_line > 0 && (parent.has_conversations || !parent.messages.empty()))
    place_.refuse(parent.stray_line,
                  "this object holds no messages, unlike those around it; a message has a 'role' and a 'content', or a "
                  "'from' and a 'value'");
}

void JsonMessages::hand_over(Container& conversation) {
  if (conversation.messages.empty()) return;
  Record record{{}, conversation.line, std::exchange(conversation.messages, {}), conversation.messages_key};
  if (!is_blank(conversation.system) && record.messages.front().role != "system")
    record.messages.insert(record.messages.begin(), {"system", conversation.system});
  bytes_ = 0;
  take_(record);
}

}  // namespace heed
