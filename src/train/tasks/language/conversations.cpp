#include "train/tasks/language/conversations.hpp"

#include <fmt/core.h>

#include "support/printable.hpp"
#include "tokenize/chat/conversation.hpp"
#include "train/tasks/language/held_out.hpp"
#include "train/tasks/language/windows.hpp"

namespace heed {
namespace {

constexpr char field_end = '\xFE';

Tokens flagged_tokens(std::span<const ChatMessage> messages, const PipelineTokenizer& tokenizer) try {
  auto [ids, is_assistant] = encode_conversation(tokenizer, messages);
  for (std::size_t i = 0; i < ids.size(); ++i)
    ids[i] |= i == 0 ? starts_document_flag | not_predicted_flag : is_assistant[i] ? 0 : not_predicted_flag;
  return ids;
} catch (const Error& fault) {
  const ChatMessage& first = messages[messages.size() > 1 && messages[0].role == "system" ? 1 : 0];
  throw Error(fmt::format("the conversation that starts \"{}\": {}", truncate_to_width(printable(first.content), 60),
                          fault.what()));
}

}  // namespace

std::string as_document(std::span<const ChatMessage> messages) {
  std::string document;
  for (const auto& [role, content] : messages)
    document.append(role).append(1, field_end).append(content).append(1, field_end);
  return document;
}

std::vector<ChatMessage> messages_of(std::string_view document) {
  const auto take_field = [&] {
    const std::string_view field = document.substr(0, document.find(field_end));
    document.remove_prefix(field.size() + 1);
    return std::string(field);
  };
  std::vector<ChatMessage> messages;
  while (!document.empty()) messages.push_back({take_field(), take_field()});
  return messages;
}

std::vector<int> tokenize_conversations(const Spool& documents, const PipelineTokenizer& tokenizer, ThreadPool& pool,
                                        Spool& tokens) {
  std::vector<int> lengths;
  std::vector<std::vector<ChatMessage>> batch;
  const auto finish_batch = [&] {
    std::vector<Tokens> encoded(batch.size());
    pool.for_each(batch.size(), [&](std::size_t i) { encoded[i] = flagged_tokens(batch[i], tokenizer); });
    for (const Tokens& ids : encoded) {
      tokens.append({reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(Token)});
      lengths.push_back(static_cast<int>(ids.size()));
    }
    batch.clear();
  };
  for_each_whole_document(documents, [&](std::string_view document) {
    batch.push_back(messages_of(document));
    if (std::ssize(batch) == 64 * pool.size()) finish_batch();
  });
  finish_batch();
  return lengths;
}

}  // namespace heed
