#include <algorithm>
#include <utility>

#include "support/utf8.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

/// How many bytes at the start of `text`, where no whole character stands, could open one.
std::size_t partial_length(std::string_view text) {
  const auto could_open = [](std::string_view start) {
    for (const std::string_view ending : {"\x80\x80\x80", "\xA0\x80\x80"}) {
      const std::string completed = std::string(start).append(ending);
      std::string_view rest = completed;
      if (const Character first = take_character(rest); first.valid() && first.bytes.size() > start.size()) return true;
    }
    return false;
  };
  std::size_t length = 0;
  while (length < text.size() && could_open(text.substr(0, length + 1))) ++length;
  return length;
}

}  // namespace

StreamDecoder::StreamDecoder(const PipelineTokenizer& tokenizer, std::span<const Token> prompt, bool skip_special)
    : tokenizer_(&tokenizer), skip_special_(skip_special) {
  for (const Token token : prompt) push(token);
}

std::string StreamDecoder::push(Token token) {
  if (!tokenizer_->has(token) || (skip_special_ && tokenizer_->is_special(token))) return {};
  pending_ += tokenizer_->token_bytes(token, std::exchange(first_, false));
  std::string text;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    std::string_view after = rest;
    if (const Character next = take_character(after); next.valid()) {
      text += next.bytes;
      rest = after;
      continue;
    }
    const std::size_t partial = partial_length(rest);
    if (partial == rest.size()) break;
    append_utf8(text, replacement_character);
    rest.remove_prefix(std::max<std::size_t>(partial, 1));
  }
  pending_.erase(0, pending_.size() - rest.size());
  return text;
}

std::string StreamDecoder::finish() { return std::exchange(pending_, {}).empty() ? "" : "\uFFFD"; }

}  // namespace heed
