#include "inference/text/embed.hpp"

#include <utf8proc.h>

#include <cmath>
#include <numeric>

#include "inference/network.hpp"
#include "inference/passes.hpp"
#include "store/model_folder.hpp"
#include "support/limits.hpp"
#include "support/utf8.hpp"
#include "tokenize/encoder_input.hpp"

namespace heed {
namespace inference {
namespace {

std::string in_lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) append_utf8(lower, utf8proc_tolower(static_cast<utf8proc_int32_t>(take_character(text).code)));
  return lower;
}

}  // namespace

EmbeddingInput::EmbeddingInput(const PipelineTokenizer& tokenizer, const EmbeddingSettings& settings, int context,
                               const EmbedOptions& options)
    : tokenizer_(tokenizer),
      length_(settings.max_length > 0 ? std::min(settings.max_length, context) : context),
      lower_case_(settings.lower_case) {
  if (!settings.fault.empty()) throw Error(settings.fault);
  prompt_ = options.prompt.value_or(options.role == EmbedOptions::Role::query      ? settings.query_prompt
                                    : options.role == EmbedOptions::Role::document ? settings.document_prompt
                                                                                   : settings.prompt);
  if (settings.pools_prompt || prompt_.empty()) return;
  const Tokens alone = (*this)("").tokens;
  skipped = static_cast<int>(alone.size()) - (tokenizer.is_special(alone.back()) ? 1 : 0);
}

EmbeddingInput::Encoded EmbeddingInput::operator()(std::string_view text) const {
  // Of a huge text, just a start that surely fills the length is tokenized.
  std::size_t bytes = std::min(text.size(), 256 * static_cast<std::size_t>(length_));
  while (bytes < text.size() && !starts_character(text[bytes])) ++bytes;
  const std::string whole = prompt_ + std::string(text.substr(0, bytes));
  const Encoding encoding = tokenizer_.encode_text(lower_case_ ? in_lower_case(whole) : whole);
  if (encoding.ids.empty()) throw Error("the text is empty, and this model adds no token of its own");
  if (std::ssize(encoding.ids) <= length_) return {encoding.ids, bytes < text.size()};
  return {values_in(windows_of(encoding, length_).front(), encoding.ids), true};
}

std::vector<TextEmbedding> embed(const ConditionedModel& model, std::span<const std::string> texts,
                                 const EmbedOptions& options, const OnProgress& on_progress) {
  require_family(model->config.family, {Family::encoder}, model->name);
  const EmbeddingSettings& settings = model->embedding;
  const EmbeddingInput encode(*model->tokenizer, settings, model->context(), options);
  std::vector<EmbeddingInput::Encoded> encoded(texts.size());
  model->parallel_for_small(texts.size(), [&](std::size_t i) { encoded[i] = encode(texts[i]); });
  std::vector<Input> inputs(texts.size());
  std::ranges::transform(encoded, inputs.begin(), [](const auto& each) { return Input{each.tokens}; });

  std::vector<TextEmbedding> results(texts.size());
  const auto runs = runs_of(inputs, limits::pass_tokens);
  const auto run = [&](std::size_t number) {
    const std::vector<float> all = model->network().embeddings(picked(inputs, runs[number]), model.conditions(),
                                                               settings.pooling, encode.skipped, settings.normalize);
    for (auto next = all.begin(); const std::size_t i : runs[number]) {
      results[i] = {{next, next + model->config.width}, encoded[i].truncated};
      next += model->config.width;
    }
  };
  model->parallel_for(runs.size(), run, on_progress);
  return results;
}

double cosine(const TextEmbedding& a, const TextEmbedding& b) {
  const auto dot = [](const TextEmbedding& x, const TextEmbedding& y) {
    return std::transform_reduce(x.values.begin(), x.values.end(), y.values.begin(), 0.0);
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b) + 1e-30);
}

}  // namespace inference

std::vector<TextEmbedding> TextModel::embed(std::span<const std::string> texts, const EmbedOptions& options) const {
  return inference::embed(ConditionedModel(*this), texts, options);
}

}  // namespace heed
