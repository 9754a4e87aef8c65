// How likely a language model finds texts of any length.
#include <heed/language_model.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>
#include <utility>

#include "inference/passes.hpp"

namespace heed {
namespace {

/// Windows that predict each token but the first once, in order.
void add_windows(std::span<const Token> tokens, std::size_t context, std::size_t stride,
                 std::vector<inference::Input>& to) {
  for (std::size_t start = 0, done = 1; done < tokens.size(); start += stride) {
    const std::size_t end = std::min(start + context + 1, tokens.size());
    to.push_back(inference::window_input(tokens.subspan(start, end - start), end - done));
    done = end;
  }
}

}  // namespace

TextScore LanguageModel::score(std::string_view text) const { return score(std::array{std::string(text)}).front(); }

std::vector<TextScore> LanguageModel::score(std::span<const std::string> texts) const {
  const NamedTokens& named = model_->tokenizer->named();
  const std::optional<Token> start = named.bos ? named.bos : named.eos;
  std::vector<TextScore> results(texts.size());
  std::vector<Tokens> ids(texts.size());
  std::vector<inference::Input> windows;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    ids[i] = encode(texts[i]);
    for (const Token id : ids[i]) results[i].tokens.push_back({model_->tokenizer->token_text(id), id});
    if (start && ids[i].front() != *start) ids[i].insert(ids[i].begin(), *start);
    results[i].scored = static_cast<int>(ids[i].size()) - 1;
    add_windows(ids[i], context(), (context() + 1) / 2, windows);
  }
  std::vector<float> scores;
  for (const std::vector<float>& window : inference::score(ConditionedModel(*this), windows))
    scores.insert(scores.end(), window.begin(), window.end());

  auto next = scores.begin();
  for (TextScore& result : results) {
    for (ScoredToken& token : std::span(result.tokens).last(result.scored)) {
      token.log_probability = *next++;
      result.log_probability += token.log_probability;
    }
  }
  return results;
}

std::vector<std::vector<double>> LanguageModel::score(std::span<const MultipleChoice> questions) const {
  const NamedTokens& named = model_->tokenizer->named();
  const auto ids_of = [&](const std::string& text) { return model_->tokenizer->encode_text(text).ids; };
  std::deque<Tokens> texts;
  std::vector<inference::Input> inputs;
  for (const auto& [whole_context, choices] : questions) {
    // As in lm-evaluation-harness, whitespace at the end of the context is the start of each choice.
    const Tokens before = ids_of(whole_context.substr(0, whole_context.find_last_not_of(" \t\r\n") + 1));
    for (const std::string& choice : choices) {
      Tokens& ids = texts.emplace_back(ids_of(whole_context + choice));
      if (ids.size() <= before.size()) throw Error(fmt::format("the choice '{}' adds no token to its context", choice));
      const std::size_t count = ids.size() - before.size();
      std::ranges::copy(before, ids.begin());
      if (before.empty() && !named.bos && !named.eos)
        throw Error("this model has no start token, so it needs a context");
      if (before.empty()) ids.insert(ids.begin(), named.bos ? *named.bos : *named.eos);
      if (std::cmp_greater(count, context())) throw Error("a choice is longer than the model's context");
      inputs.push_back(
          inference::window_input(std::span(ids).last(std::min<std::size_t>(ids.size(), context() + 1)), count));
    }
  }
  const std::vector<std::vector<float>> scores = inference::score(ConditionedModel(*this), inputs);
  std::vector<std::vector<double>> results;
  for (auto next = scores.begin(); const MultipleChoice& question : questions) {
    for (double& sum : results.emplace_back(question.choices.size())) {
      sum = std::accumulate(next->begin(), next->end(), 0.0);
      ++next;
    }
  }
  return results;
}

Perplexity LanguageModel::perplexity(std::span<const std::string> documents, const PerplexityOptions& options) const {
  const int length = options.context != 0 ? options.context : std::min(context(), 2048);
  require_range("the context", length, 1, context());
  require_range("the stride", options.stride, 0, length);
  std::vector<Tokens> ids(documents.size());
  std::atomic<std::size_t> bytes = 0;
  model_->parallel_for_small(documents.size(), [&](std::size_t i) {
    Encoding encoding = model_->tokenizer->encode_text(documents[i]);
    if (encoding.ids.size() > 1) bytes += documents[i].size() - encoding.offsets.front().second;
    ids[i] = std::move(encoding.ids);
  });
  std::vector<inference::Input> windows;
  for (const Tokens& document : ids)
    add_windows(document, length, options.stride > 0 ? options.stride : length, windows);
  if (windows.empty()) throw Error("there is nothing to predict, as no text has two tokens");

  double nats = 0;
  std::int64_t tokens = 0;
  for (const std::vector<float>& window : inference::score(ConditionedModel(*this), windows, options.on_progress)) {
    for (const float score : window) nats -= score;
    tokens += std::ssize(window);
  }
  const double loss = nats / static_cast<double>(tokens);
  return {loss, std::exp(loss), nats / std::numbers::ln2 / static_cast<double>(std::max<std::size_t>(bytes, 1)),
          tokens};
}

}  // namespace heed
