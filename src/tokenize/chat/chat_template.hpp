// A conversation as the text that a model was tuned on.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "support/chat_message.hpp"

namespace heed {

class PipelineTokenizer;

/// As `apply_chat_template` of `transformers`. The text spells its special tokens, the first included, so encode it
/// without `add_special`. Throws Error if the model has no template, if the template rejects the conversation, or if
/// it reaches a part of Jinja that heed lacks, which is named.
std::string render_chat(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages,
                        bool add_generation_prompt);

/// The same from the template's source. `tokens` are its further variables, such as `bos_token`.
std::string render_chat(std::string_view source, const std::map<std::string, std::string>& tokens,
                        std::span<const ChatMessage> messages, bool add_generation_prompt);

/// Those variables for a tokenizer.
std::map<std::string, std::string> template_tokens(const PipelineTokenizer& tokenizer);

}  // namespace heed
