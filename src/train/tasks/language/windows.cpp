#include "train/tasks/language/windows.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "train/tasks/random.hpp"

namespace heed {

Windows::Windows(std::unique_ptr<Spool> tokens, Packing packing, std::int64_t context, std::uint64_t seed)
    : tokens_(std::move(tokens)), packing_(packing), context_(context), seed_(seed) {
  if (packing == Packing::whole_documents) pack_documents();
}

void Windows::pack_documents() {
  constexpr std::int64_t chunk_tokens = 1 << 16;
  Tokens chunk;
  // A window is kept only if it predicts something.
  std::int64_t start = 0, document = 0, last_target = 0, target_before_document = 0;
  for (std::int64_t at = 0; at < tokens(); ++at) {
    if (at % chunk_tokens == 0) {
      chunk.resize(std::min(chunk_tokens, tokens() - at));
      tokens_->read(at * sizeof(Token), std::as_writable_bytes(std::span(chunk)));
    }
    const Token token = chunk[at % chunk_tokens];
    if ((token & starts_document_flag) != 0) {
      document = at;
      target_before_document = last_target;
    }
    if (at - start > context_) {
      // The last document moves to the next window. If it is the only one, that goes on from its last token here.
      const bool moves = document > start;
      if ((moves ? target_before_document : last_target) > start) packed_.push_back({start, moves ? document : at});
      start = moves ? document : at - 1;
    }
    if ((token & not_predicted_flag) == 0) last_target = at;
  }
  if (last_target > start) packed_.push_back({start, tokens()});
}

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
    const std::int64_t place = order_[number % in_epoch()];
    if (packing_ == Packing::ring) {
      const std::int64_t start = (shift_ + place * context_) % tokens();
      const auto before_end = std::span(window).first(std::min(context_ + 1, tokens() - start));
      tokens_->read(start * sizeof(Token), std::as_writable_bytes(before_end));
      tokens_->read(0, std::as_writable_bytes(std::span(window).subspan(before_end.size())));
    } else {
      const auto [start, end] = packed_[place];
      std::ranges::fill(window, not_predicted_flag);
      tokens_->read(start * sizeof(Token), std::as_writable_bytes(std::span(window).first(end - start)));
    }

    examples.ids.push_back(number);
    examples.lengths.insert(examples.lengths.end(), 3, window.size());
    for (const Token token : window) examples.tokens.push_back(without_flags(token));
    for (const Token token : window)
      examples.tokens.push_back((token & not_predicted_flag) != 0 ? -1 : without_flags(token));
    for (Token document = 0; const Token token : window)
      examples.tokens.push_back(document += (token & starts_document_flag) != 0 ? 1 : 0);
  }
  return examples;
}

}  // namespace heed
