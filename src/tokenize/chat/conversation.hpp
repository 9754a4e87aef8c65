// A conversation as tokens. The special tokens that the template writes are those tokens, and whatever a message spells
// is plain text, so no message can end its turn or forge another.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tokenize/chat/chat_template.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

struct EncodedConversation {
  Tokens ids;
  /// For each token, whether it is part of an assistant's message or the token that ends one.
  std::vector<bool> is_assistant;
};

// These two use the model's template, or a plain one if it has none. They throw Error as `render_chat` does.

/// For training and scoring. Also throws Error if the template does not show where an assistant's message lies.
EncodedConversation encode_conversation(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages);
/// The conversation and the opening of the assistant's next turn.
Tokens encode_chat_prompt(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages);

/// The tokenizer itself if it has a template, and else a copy with the plain one among its files. A model that trains
/// on conversations saves that, so that it can chat.
std::shared_ptr<const PipelineTokenizer> with_chat_template(std::shared_ptr<const PipelineTokenizer> tokenizer);

}  // namespace heed
