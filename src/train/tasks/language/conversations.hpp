// Conversations in a spool of documents, and their tokens.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/cpu/thread_pool.hpp"
#include "support/chat_message.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/tasks/language/spool.hpp"

namespace heed {

/// As one document, in which each role and each content ends with a byte that UTF-8 lacks.
std::string as_document(std::span<const ChatMessage> messages);
std::vector<ChatMessage> messages_of(std::string_view document);

/// Adds the tokens of the conversations in `documents` to `tokens`, with the flags of `Windows`: just the assistant's
/// turns are predicted. Returns the length of each.
std::vector<int> tokenize_conversations(const Spool& documents, const PipelineTokenizer& tokenizer, ThreadPool& pool,
                                        Spool& tokens);

}  // namespace heed
