#include "analysis/alignment/by_states.hpp"

#include <algorithm>

#include "analysis/causal/probing.hpp"
#include "inference/passes.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// A sentence, and those of its tokens that are part of a word.
struct WordStates {
  WordStates(const ConditionedModel& model, const std::string& text) {
    Prompt prompt = inference::read_prompt(model, text, model->context());
    tokens = std::move(prompt.tokens);
    for (Index position = 0; position < std::ssize(tokens); ++position) {
      const AttendedToken& token = prompt.described.source[position];
      if (token.word < 0 || token.end <= token.begin) continue;
      positions.push_back(position);
      words.push_back(token.word);
    }
  }

  Tokens tokens;
  std::vector<Index> positions;
  std::vector<int> words;
  std::optional<Tensor<float, Batch, Model>> states{};  ///< a row for each of `positions`
};

Links mutual_links(const WordStates& source, const WordStates& target, float threshold) {
  using axes::Source, axes::Target;
  if (source.words.empty() || target.words.empty()) return {};
  const auto scores = einsum<"source=batch model, target=batch model -> source target">(*source.states, *target.states);
  const std::vector<float> weaker = minimum(softmax<Source>(scores), softmax<Target>(scores)).to_vector();
  Links links;
  for (std::size_t i = 0; i < weaker.size(); ++i) {
    if (weaker[i] > threshold)
      links.push_back({source.words[i / target.words.size()], target.words[i % target.words.size()]});
  }
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  return links;
}

}  // namespace

std::vector<Links> align_by_states(const ConditionedModel& model, std::span<const TextPair> pairs, float threshold,
                                   const CorpusListener& listener) {
  std::vector<std::size_t> usable;
  std::vector<WordStates> sentences;  // two for each usable pair
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (is_blank(pairs[i].source) || is_blank(pairs[i].target)) continue;
    try {
      sentences.insert(sentences.end(), {WordStates(model, pairs[i].source), WordStates(model, pairs[i].target)});
      usable.push_back(i);
    } catch (const TextTooLong& error) {
      listener.on_skip(pairs[i], error.what());
    }
  }

  std::vector<Input> inputs(sentences.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].tokens = sentences[i].tokens;
  const auto batches = inference::batches_of(inputs, limits::pass_tokens);
  model->parallel_for(batches.size(), [&](std::size_t number) {
    const States states = model->network().states(inference::picked(inputs, batches[number]), {model.conditions()});
    for (Index row = 0; row < std::ssize(batches[number]); ++row) {
      WordStates& sentence = sentences[batches[number][row]];
      std::vector<inference::RowPosition> wanted;
      wanted.reserve(sentence.positions.size());
      for (const Index position : sentence.positions) wanted.push_back({row, position});
      sentence.states = inference::states_at(states, wanted).value().at<Seq>(0);
    }
  });

  std::vector<Links> links(pairs.size());
  model->parallel_for(usable.size(), [&](std::size_t i) {
    links[usable[i]] = mutual_links(sentences[2 * i], sentences[2 * i + 1], threshold);
  });
  return links;
}

}  // namespace heed::inspect
