#include "tokenize/chat/conversation.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "support/words.hpp"
#include "tokenize/chat/jinja.hpp"

namespace heed {
namespace {

using TextRange = std::pair<std::size_t, std::size_t>;

// Noncharacters, which stand around an assistant's message while it passes through the template.
constexpr std::string_view opening_mark = "\uFDD3";
constexpr std::string_view closing_mark = "\uFDD4";

/// Each message follows a line that names its role, and the assistant's ends with the end token.
std::string plain_template(const PipelineTokenizer& tokenizer) {
  const Encoding empty = tokenizer.encode_text("");
  const bool adds_start = !empty.ids.empty() && empty.ids.front() == tokenizer.named().bos;
  return std::string(adds_start ? "{{ bos_token }}" : "") +
         R"({% for message in messages %}{{ message.role | capitalize + ':\n' + message.content }})"
         R"({{ eos_token if message.role == 'assistant' }}{{ '\n\n' }}{% endfor %})"
         R"({{ 'Assistant:\n' if add_generation_prompt }})";
}

/// Renders messages in which the spellings of special tokens are escaped.
class EscapedChat {
 public:
  EscapedChat(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages)
      : source_(tokenizer.chat_template().empty() ? plain_template(tokenizer) : tokenizer.chat_template()),
        tokens_(template_tokens(tokenizer)) {
    for (const auto& [role, content] : messages) {
      // An assistant may write tokens that are not special, such as <think>, even if the template has them too.
      const std::string_view markers = role == "assistant" ? "" : std::string_view(source_);
      const std::string unmarked = replace_all(replace_all(content, opening_mark, ""), closing_mark, "");
      messages_.push_back({tokenizer.escaped(role, source_), tokenizer.escaped(unmarked, markers)});
    }
  }

  std::string text(bool add_generation_prompt) const { return render(messages_, add_generation_prompt); }

  /// Where the assistant's messages lie in `whole`, which is the text without a generation prompt.
  std::vector<TextRange> answers(const std::string& whole) const {
    // A template that tests or cuts the start of a message, as for its reasoning, cannot take the opening mark.
    for (const bool marks_opening : {true, false})
      if (auto found = find_answers(whole, marks_opening)) return std::move(*found);
    throw Error(
        "the model's chat template does not write each of the assistant's messages once, so heed cannot find them");
  }

 private:
  std::string render(std::span<const ChatMessage> messages, bool add_generation_prompt) const {
    return render_chat(source_, tokens_, messages, add_generation_prompt);
  }

  std::optional<std::vector<TextRange>> find_answers(std::string_view whole, bool marks_opening) const {
    std::vector<ChatMessage> marked = messages_;
    std::vector<std::size_t> turns;
    for (std::size_t i = 0; i < marked.size(); ++i) {
      if (marked[i].role != "assistant") continue;
      turns.push_back(i);
      // The marks go inside the whitespace, which the template may trim.
      std::string& content = marked[i].content;
      content.insert(jinja::strip(content, false, true).size(), closing_mark);
      if (marks_opening) content.insert(content.size() - jinja::strip(content, true, false).size(), opening_mark);
    }
    std::string text = render(marked, false);
    std::vector<TextRange> ranges;
    for (const std::size_t turn : turns) {
      const std::size_t earliest = ranges.empty() ? 0 : ranges.back().second;
      const std::size_t begin = marks_opening ? text.find(opening_mark, earliest) : prompt_length(whole, turn);
      if (begin == std::string::npos || begin < earliest) return std::nullopt;
      if (marks_opening) text.erase(begin, opening_mark.size());
      const std::size_t end = text.find(closing_mark, begin);
      if (end == std::string::npos) return std::nullopt;
      text.erase(end, closing_mark.size());
      ranges.push_back(with_own_whitespace({begin, end}, text, messages_[turn].content));
    }
    return text == whole ? std::optional(ranges) : std::nullopt;
  }

  /// How much of `whole` the model is given before it writes this turn, or npos if that is not its start.
  std::size_t prompt_length(std::string_view whole, std::size_t turn) const {
    const auto before = std::span(messages_).first(turn);
    if (!whole.starts_with(render(before, false))) return std::string::npos;
    return std::ranges::mismatch(whole, render(before, true)).in1 - whole.begin();
  }

  static TextRange with_own_whitespace(TextRange range, std::string_view text, std::string_view content) {
    const std::string_view leading = content.substr(0, content.size() - jinja::strip(content, true, false).size());
    // A template that trims the message may itself end the turn's heading with the same whitespace.
    if (text.substr(0, range.first).ends_with(leading) &&
        text.substr(range.first - leading.size()).starts_with(content))
      return {range.first - leading.size(), range.first - leading.size() + content.size()};
    return range;
  }

  std::string source_;
  std::map<std::string, std::string> tokens_;
  std::vector<ChatMessage> messages_;
};

}  // namespace

EncodedConversation encode_conversation(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages) {
  const EscapedChat chat(tokenizer, messages);
  const std::string text = chat.text(false);
  Encoding encoding = tokenizer.encode_escaped(text);
  const std::size_t count = encoding.ids.size();
  std::vector<bool> is_assistant(count);
  std::size_t i = 0;
  for (const auto& [begin, end] : chat.answers(text)) {
    while (i < count && encoding.offsets[i].second <= begin) ++i;
    while (i < count && encoding.offsets[i].first < end) is_assistant[i++] = true;
    // The end token is the next special one, unless text comes before it.
    for (std::size_t next = i; next < count; ++next) {
      const auto [first, last] = encoding.offsets[next];
      if (tokenizer.is_special(encoding.ids[next])) {
        while (i <= next) is_assistant[i++] = true;
        break;
      }
      if (!is_blank(std::string_view(text).substr(first, last - first))) break;
    }
  }
  return {std::move(encoding.ids), std::move(is_assistant)};
}

Tokens encode_chat_prompt(const PipelineTokenizer& tokenizer, std::span<const ChatMessage> messages) {
  return tokenizer.encode_escaped(EscapedChat(tokenizer, messages).text(true)).ids;
}

std::shared_ptr<const PipelineTokenizer> with_chat_template(std::shared_ptr<const PipelineTokenizer> tokenizer) {
  if (!tokenizer->chat_template().empty()) return tokenizer;
  TokenizerFiles files = tokenizer->files();
  files["chat_template.jinja"] = plain_template(*tokenizer);
  return PipelineTokenizer::from_files(files, {}, tokenizer->size());
}

}  // namespace heed
