// A turn of a conversation.
#pragma once

#include <string>

namespace heed {

struct ChatMessage {
  std::string role, content;

  bool operator==(const ChatMessage&) const = default;
};

}  // namespace heed
