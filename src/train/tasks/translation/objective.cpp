// The loss of a translator: the cross entropy of each target token, given the source and the tokens before it.
#include <heed/train.hpp>

#include "model/transformer.hpp"
#include "train/learner.hpp"
#include "train/tasks/translation/micro_batches.hpp"
#include "train/tasks/translation/task.hpp"

namespace heed {
namespace {

std::vector<TokenPair> pairs_of(const Examples& examples) {
  std::vector<TokenPair> pairs;
  const auto sides = examples.sequences();
  for (std::size_t i = 0; i < examples.ids.size(); ++i)
    pairs.push_back({sides[2 * i], sides[2 * i + 1], examples.ids[i]});
  return pairs;
}

class TranslationObjective final : public Objective {
 public:
  explicit TranslationObjective(const ObjectiveContext& context)
      : settings_(context.settings),
        pass_tokens_(context.pass_tokens()),
        summary_(summarize(context.config)),
        replicas_(
            context.runtime, context.parameters,
            [&](const nn::Scope<float>& scope) { return model::Transformer(context.blocks(scope), context.config); },
            context.group) {
    if (settings_.muon) zero_output_maps(context.parameters);
  }

  SummedLoss backward(const Examples& examples, std::int64_t step) override {
    const std::vector<TokenPair> pairs = pairs_of(examples);
    std::int64_t target_tokens = 0;
    for (const TokenPair& pair : pairs) target_tokens += std::ssize(pair.target);
    const int passes = settings_.r_drop > 0 ? 2 : 1;
    const float scale = 1 / static_cast<float>(passes * target_tokens);
    const auto loss = replicas_.backward_by_worker(on_device, [&](const model::Transformer& model, int worker) {
      Tensor<double> sum;
      for (const auto run :
           micro_batches(share_of(pairs, summary_, worker, replicas_.workers()), pass_tokens_ / passes))
        sum = sum + backward_of(model, run, step, passes, scale);
      return sum / passes;
    });
    return {loss, target_tokens};
  }

 private:
  /// R-Drop takes two passes over the pairs, under different dropout masks.
  Tensor<double> backward_of(const model::Transformer& model, std::span<const TokenPair> pairs, std::int64_t step,
                             int passes, float scale) const {
    std::vector<TokenPair> sequences;
    std::vector<std::uint64_t> seeds;
    for (int pass = 0; pass < passes; ++pass) {
      for (const TokenPair& pair : pairs) {
        sequences.push_back(pair);
        seeds.push_back(dropout_seed(settings_, step, pair.id) + pass);
      }
    }
    const model::PackedPairs batch(sequences, [&](std::size_t pair, bool in_source, std::size_t position) {
      const float share = in_source ? settings_.token_dropout / 2 : settings_.token_dropout;
      return detail::random_fraction(detail::random_bits(~seeds[pair], in_source ? 1 : 0), position) < share;
    });
    nn::Dropout dropout(settings_.dropout, seeds);
    return model.output().backward_loss(on_device, model::teacher_forced(model, batch, &dropout), batch.next,
                                        settings_.label_smoothing, scale, settings_.r_drop);
  }

  LearnerSettings settings_;
  Index pass_tokens_;
  ModelSummary summary_;
  DataParallel<model::Transformer> replicas_;
};

}  // namespace

Examples examples_of(std::span<const TokenPair> pairs) {
  Examples examples;
  for (const auto& [source, target, id] : pairs) {
    examples.ids.push_back(id);
    for (const auto side : {source, target}) {
      examples.lengths.push_back(static_cast<std::uint32_t>(side.size()));
      examples.tokens.insert(examples.tokens.end(), side.begin(), side.end());
    }
  }
  return examples;
}

std::unique_ptr<Objective> make_translation_objective(const ObjectiveContext& context) {
  return std::make_unique<TranslationObjective>(context);
}

}  // namespace heed
