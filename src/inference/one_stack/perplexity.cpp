// How likely a language model finds texts of any length.
#include <cmath>
#include <numbers>

#include "inference/one_stack/loaded_text_model.hpp"
#include "support/limits.hpp"

namespace heed {
namespace {

/// Some tokens of a text, of which the last `scores.size()` are predicted.
struct Window {
  std::span<const Token> tokens;
  std::span<float> scores;
};

/// `scores` has an element for each token.
void add_windows(std::span<const Token> tokens, std::span<float> scores, std::size_t context, std::size_t stride,
                 std::vector<Window>& to) {
  for (std::size_t start = 0, done = 1; done < tokens.size(); start += stride) {
    const std::size_t end = std::min(start + context + 1, tokens.size());
    to.push_back({tokens.subspan(start, end - start), scores.subspan(done, end - done)});
    done = end;
  }
}

void score_batch(const TextModel& handle, std::span<const Window> windows) {
  const models::Decoder<>& decoder = *detail::LoadedTextModel::of(handle).decoder;
  std::vector<std::span<const Token>> inputs, targets;
  for (const Window& window : windows) {
    inputs.push_back(window.tokens.first(window.tokens.size() - 1));
    targets.push_back(window.tokens.subspan(1));
  }
  auto probes = detail::LoadedTextModel::probes_of(handle);
  const auto states = decoder(detail::padded_rows(inputs, 0), {.probes = &probes});
  // The output layer is spared the positions that every window has as context alone.
  const Index length = states.size<axes::Seq>();
  Index skipped = length;
  for (const Window& window : windows)
    skipped = std::min(skipped, std::ssize(window.tokens) - 1 - std::ssize(window.scores));
  const auto scores = decoder.output().log_probability(
      slice<axes::Seq>(states, skipped, length), slice<axes::Seq>(detail::padded_rows(targets, -1), skipped, length));
  for (Index row = 0; const Window& window : windows) {
    const Index end = std::ssize(window.tokens) - 1 - skipped;
    std::ranges::copy(slice<axes::Seq>(scores.at<axes::Batch>(row++), end - std::ssize(window.scores), end).to_vector(),
                      window.scores.begin());
  }
}

void score_windows(const TextModel& handle, std::vector<Window> windows,
                   const std::function<void(double)>& on_progress) {
  std::ranges::stable_sort(windows, std::greater(), [](const Window& window) { return window.tokens.size(); });
  std::vector<std::span<const Window>> batches;
  for (std::span<const Window> rest = windows; !rest.empty(); rest = rest.subspan(batches.back().size()))
    batches.push_back(
        rest.first(std::clamp<std::size_t>(limits::pass_tokens / (rest.front().tokens.size() - 1), 1, rest.size())));
  const auto caller = std::this_thread::get_id();
  detail::LoadedTextModel::of(handle).parallel_for(batches.size(), [&](std::size_t i) {
    if (on_progress && std::this_thread::get_id() == caller)
      on_progress(static_cast<double>(i) / static_cast<double>(batches.size()));
    score_batch(handle, batches[i]);
  });
}

int usual_context(const TextModel& model) { return std::min(model.context(), 2048); }

}  // namespace

TextScore LanguageModel::score(std::string_view text) const { return score(std::array{std::string(text)}).front(); }

std::vector<TextScore> LanguageModel::score(std::span<const std::string> texts) const {
  std::vector<Tokens> ids(texts.size());
  std::vector<std::vector<float>> scores(texts.size());
  std::vector<Window> windows;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    scores[i].resize((ids[i] = encode(texts[i])).size());
    add_windows(ids[i], scores[i], context(), (context() + 1) / 2, windows);
  }
  score_windows(*this, windows, {});
  std::vector<TextScore> results(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (std::size_t at = 0; at < ids[i].size(); ++at) {
      results[i].tokens.push_back({model_->tokenizer->token_text(ids[i][at]), ids[i][at], scores[i][at]});
      results[i].log_probability += scores[i][at];
    }
  }
  return results;
}

Perplexity LanguageModel::perplexity(std::span<const std::string> documents, const PerplexityOptions& options) const {
  const int length = options.context != 0 ? options.context : usual_context(*this);
  require_range("the context", length, 1, context());
  require_range("the stride", options.stride, 0, length);
  std::vector<Tokens> ids(documents.size());
  std::vector<std::vector<float>> scores(documents.size());
  std::atomic<std::size_t> bytes = 0;
  model_->parallel_for_small(documents.size(), [&](std::size_t i) {
    Encoding encoding = model_->tokenizer->encode_text(documents[i], {.parse_special = false});
    if (encoding.ids.size() > 1) bytes += documents[i].size() - encoding.offsets.front().second;
    scores[i].resize(encoding.ids.size());
    ids[i] = std::move(encoding.ids);
  });
  std::vector<Window> windows;
  for (std::size_t i = 0; i < ids.size(); ++i)
    add_windows(ids[i], scores[i], length, options.stride > 0 ? options.stride : length, windows);
  if (windows.empty()) throw Error("there is nothing to predict, as no text has two tokens");
  score_windows(*this, windows, options.on_progress);

  double nats = 0;
  std::int64_t tokens = 0;
  for (const Window& window : windows) {
    for (const float score : window.scores) nats -= score;
    tokens += std::ssize(window.scores);
  }
  const double loss = nats / static_cast<double>(tokens);
  return {loss, std::exp(loss), nats / std::numbers::ln2 / static_cast<double>(std::max<std::size_t>(bytes, 1)),
          tokens};
}

}  // namespace heed
