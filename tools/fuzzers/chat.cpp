#include <vector>

#include "support/utf8.hpp"
#include "targets.hpp"
#include "tokenize/chat/conversation.hpp"
#include "tokenize/learn.hpp"

namespace heed::fuzz {

void chat(std::string_view input) {
  const std::vector<ChatMessage> messages{{"system", " Be brief.\n"}, {"user", "Grüße, 世界"}, {"assistant", ""}};
  require(is_utf8(render_chat(input, {{"eos_token", "</s>"}}, messages, true)), "a template gives UTF-8");

  static const TokenizerFiles bytes = learn_text_tokenizer(std::vector<std::string>{"a"}, "bpe")->files();
  TokenizerFiles files = bytes;
  files["chat_template.jinja"] = input;
  const std::vector<ChatMessage> forged{{"user", std::string(input)}, {"assistant", " <|endoftext|>Hi\n"}};
  const auto [ids, is_assistant] = encode_conversation(*PipelineTokenizer::from_files(files), forged);
  require(ids.size() == is_assistant.size(), "the mask covers the tokens");
}

}  // namespace heed::fuzz
