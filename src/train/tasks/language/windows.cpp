#include "train/tasks/language/windows.hpp"

#include <numeric>
#include <utility>

#include "train/tasks/random.hpp"

namespace heed {

Examples Windows::take(std::int64_t first, std::int64_t count) {
  Examples examples;
  Tokens window(context_ + 1);
  for (std::int64_t number = first; number < first + count; ++number) {
    if (std::exchange(epoch_, number / in_epoch()) != number / in_epoch()) {
      Random random(seed_, epoch_);
      shift_ = static_cast<std::int64_t>(random.below(tokens()));
      order_.resize(in_epoch());
      std::iota(order_.begin(), order_.end(), 0);
      random.shuffle(order_);
    }
    const std::int64_t start = (shift_ + order_[number % in_epoch()] * context_) % tokens();
    const auto before_end = std::span(window).first(std::min(context_ + 1, tokens() - start));
    tokens_->read(start * sizeof(Token), std::as_writable_bytes(before_end));
    tokens_->read(0, std::as_writable_bytes(std::span(window).subspan(before_end.size())));

    examples.ids.push_back(number);
    examples.lengths.insert(examples.lengths.end(), 2, window.size());
    examples.tokens.insert(examples.tokens.end(), window.begin(), window.end());
    for (Token document = 0; const Token token : window) examples.tokens.push_back(document += token == end_ ? 1 : 0);
  }
  return examples;
}

}  // namespace heed
