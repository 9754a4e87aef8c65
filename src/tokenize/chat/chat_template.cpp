#include "tokenize/chat/chat_template.hpp"

#include "support/utf8.hpp"
#include "tokenize/chat/jinja.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

std::string render_chat(std::string_view source, const std::map<std::string, std::string>& tokens,
                        std::span<const ChatMessage> messages, bool add_generation_prompt) {
  using jinja::Value;
  jinja::List conversation;
  for (const auto& [role, content] : messages) {
    require_utf8(role);
    require_utf8(content);
    conversation.push_back(Value::dict({{"role", Value::string(role)}, {"content", Value::string(content)}}));
  }
  jinja::Members variables{{"messages", Value::list(std::move(conversation))},
                           {"add_generation_prompt", Value::boolean(add_generation_prompt)},
                           {"tools", Value::none()},
                           {"documents", Value::none()}};
  for (const auto& [name, spelling] : tokens) variables.emplace_back(name, Value::string(spelling));
  return with_context("the model's chat template", [&] { return jinja::render(jinja::parse(source), variables); });
}

std::string render_chat(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages,
                        bool add_generation_prompt) {
  if (tokenizer.chat_template().empty())
    throw Error("the model has no chat template (chat_template.jinja, or chat_template in tokenizer_config.json)");
  return render_chat(tokenizer.chat_template(), template_tokens(tokenizer), messages, add_generation_prompt);
}

std::map<std::string, std::string> template_tokens(const PipelineTokenizer& tokenizer) {
  const NamedTokens& named = tokenizer.named();
  std::map<std::string, std::string> tokens;
  for (const auto& [name, id] : {std::pair{"bos_token", named.bos},
                                 {"eos_token", named.eos},
                                 {"unk_token", named.unknown},
                                 {"pad_token", named.pad},
                                 {"mask_token", named.mask},
                                 {"cls_token", named.cls},
                                 {"sep_token", named.sep}})
    if (id) tokens[name] = tokenizer.spelling(*id);
  return tokens;
}

}  // namespace heed
