// Conversations in JSON: lists of messages, as OpenAI's API and ShareGPT write them.
#pragma once

#include <span>
#include <vector>

#include "data/formats/json_events.hpp"
#include "data/formats/lookahead.hpp"
#include "data/records.hpp"

namespace heed {

inline constexpr std::size_t max_messages = 100'000;
inline constexpr std::size_t max_conversation_bytes = 2 * max_line_bytes;

/// Whether some object names a speaker of a chat, and what was said.
bool holds_messages(std::span<const JsonEvent> sample);

/// A conversation is all the messages in the lists of one object, or those of a list that stands alone.
class JsonMessages {
 public:
  JsonMessages(const Place& place, const TakeRecord& take) : place_(place), take_(take) {}

  void add(const JsonEvent& event);
  void finish() { hand_over(bare_); }

 private:
  /// An object or a list that is open.
  struct Container {
    std::string key{};
    bool is_list = false;
    std::size_t line = 0;
    std::optional<std::string> role{}, content{};
    std::string system{};       ///< a system message that stands beside the list of the others
    std::string unsupported{};  ///< what a message has besides its text
    std::vector<ChatMessage> messages{};
    std::string messages_key{};
    bool has_conversations = false;  ///< among its members
    std::size_t stray_line = 0;      ///< of the first member that is an object without messages
  };

  void add_value(const JsonEvent& event);
  void close();
  void hand_over(Container& conversation);

  const Place& place_;
  const TakeRecord& take_;
  std::vector<Container> open_;
  Container bare_{.is_list = true};  ///< stands for the list around the outermost objects
  std::size_t bytes_ = 0;            ///< of the conversation so far
};

}  // namespace heed
