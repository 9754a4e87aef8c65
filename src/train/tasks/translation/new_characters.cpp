#include "train/tasks/translation/new_characters.hpp"

#include <fmt/ranges.h>

#include <heed/tensor.hpp>

#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"
#include "tokenize/extend.hpp"

namespace heed {
namespace {

/// New rows lie about the mean of the old ones: far enough apart to be told from each other, and near enough not to be
/// predicted before they are trained.
StoredTensor with_more_rows(const StoredTensor& table, Dimensions shape) {
  using axes::Vocab, axes::Model;
  const Model width(element_count(shape) / shape.front());
  const auto values = table.read();
  const auto old = Tensor<const float, Vocab, Model>::borrow(std::span(values.get(), element_count(table.shape)),
                                                             Vocab(table.shape.front()), width);
  const auto centre = mean<Vocab>(old);
  const auto spread = sqrt(maximum(mean<Vocab>(old * old) - centre * centre, 0));
  const auto added = Generator(1).normal(Vocab(shape.front() - table.shape.front()), width) * spread / 2 + centre;
  return owned_tensor(std::move(shape), concatenate<Vocab>(old, added).to_vector());
}

}  // namespace

void add_missing_characters(StoredModel& model, const ParallelText& text, const Warn& warn) {
  ModelConfig& config = model.config;
  const auto [tokenizers, added] =
      with_characters({model.source_tokenizer, model.target_tokenizer}, {text.sources, config.source_vocabulary},
                      {text.targets, config.vocabulary});
  if (added.empty()) return;
  model.source_tokenizer = tokenizers.source;
  model.target_tokenizer = tokenizers.target;
  config.source_vocabulary = std::max(config.source_vocabulary, tokenizers.source->size());
  config.vocabulary = std::max(config.vocabulary, tokenizers.target->size());
  if (config.share_embeddings)
    config.vocabulary = config.source_vocabulary = std::max(config.vocabulary, config.source_vocabulary);
  for (const auto& [name, shape, multiplies, is_linear] : summarize(config).parameters) {
    if (StoredTensor& tensor = model.weights.at(name); tensor.shape != shape) tensor = with_more_rows(tensor, shape);
  }
  const auto shown = std::span(added).first(std::min<std::size_t>(added.size(), 20));
  warn(fmt::format("the vocabulary lacked {} character{} of the training text, now added: {}{}", added.size(),
                   added.size() == 1 ? "" : "s", fmt::join(shown, " "), shown.size() < added.size() ? " ..." : ""));
  release_unused_memory();
}

}  // namespace heed
