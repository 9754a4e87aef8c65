#include <vector>

#include "support/utf8.hpp"
#include "targets.hpp"
#include "tokenize/chat/chat_template.hpp"

namespace heed::fuzz {

void chat(std::string_view input) {
  const std::vector<ChatMessage> messages{{"system", " Be brief.\n"}, {"user", "Grüße, 世界"}, {"assistant", ""}};
  require(is_utf8(render_chat(input, {{"eos_token", "</s>"}}, messages, true)), "a template gives UTF-8");
}

}  // namespace heed::fuzz
