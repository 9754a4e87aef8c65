#include "train/tokenize.hpp"

#include <array>
#include <utility>

#include "text/learn.hpp"
#include "train/shape.hpp"

namespace heed {

Tokenizers learn_tokenizers(const TrainingText& text, const TrainSettings& settings, const Warn& warn) {
  using Side = std::vector<std::string> ParallelText::*;
  const auto learn = [&](const std::string& kind, std::initializer_list<Side> sides) {
    const std::size_t count = std::min<std::size_t>(text.training.size(), 200'000);
    std::vector<std::string> sample;
    for (const Side side : sides) {
      for (std::size_t i = 0; i < count; ++i) sample.push_back((text.training.*side)[i * text.training.size() / count]);
      if (settings.vocab_from_valid.value_or(false)) {
        sample.insert(sample.end(), (text.validation.*side).begin(), (text.validation.*side).end());
      }
    }
    return learn_tokenizer(sample, {parse_tokenizer_kind(kind), static_cast<int>(settings.vocab_size.value_or(0)),
                                    static_cast<int>(*settings.min_frequency), warn});
  };
  if (has_separate_vocabularies(settings)) {
    return {learn(*settings.source_tokenizer, {&ParallelText::sources}),
            learn(*settings.target_tokenizer, {&ParallelText::targets})};
  }
  const auto joint = learn(*settings.source_tokenizer, {&ParallelText::sources, &ParallelText::targets});
  return {joint, joint};
}

TokenCorpus tokenize(ParallelText& text, const Tokenizers& tokenizers, std::size_t max_length, Skipped& too_long,
                     WorkerPool& pool) {
  constexpr std::size_t block = 16'384;
  ParallelText all = std::exchange(text, {});
  TokenCorpusBuilder corpus;
  for (std::size_t first = 0; first < all.size(); first += block) {
    std::vector<std::array<Tokens, 2>> pairs(std::min(block, all.size() - first));
    pool.for_each(pairs.size(), [&](std::size_t i) {
      pairs[i] = {tokenizers.source->encode(all.sources[first + i]), tokenizers.target->encode(all.targets[first + i])};
    });
    for (std::size_t at = first; const auto& [source, target] : pairs) {
      if (std::max(source.size(), target.size()) > max_length) {
        too_long.add(all.lines[at]);
      } else {
        corpus.add(source, target);
        text.add(std::move(all.sources[at]), std::move(all.targets[at]), all.lines[at]);
      }
      ++at;
    }
  }
  return std::move(corpus).finish();
}

}  // namespace heed
