// The loss of a translator: the cross entropy of each target token, given the source and the tokens before it.
#include <heed/train.hpp>

#include "model/transformer.hpp"
#include "train/tasks/translation/micro_batches.hpp"
#include "train/tasks/translation/task.hpp"

namespace heed {
namespace {

std::vector<TokenPair> pairs_of(const Examples& examples) {
  std::vector<TokenPair> pairs;
  std::span<const Token> rest = examples.tokens;
  for (std::size_t i = 0; i < examples.ids.size(); ++i) {
    const std::size_t source = examples.lengths[2 * i], target = examples.lengths[2 * i + 1];
    pairs.push_back({rest.first(source), rest.subspan(source, target), examples.ids[i]});
    rest = rest.subspan(source + target);
  }
  return pairs;
}

/// Puts token 0 in place of a `share` of the tokens. Each row draws from its own seed, whatever its padding.
template <class Along>
models::TokenIds<Along> blanked(const models::TokenIds<Along>& tokens, float share,
                                std::span<const std::uint64_t> seeds, int side) {
  if (share == 0) return tokens;
  Tokens values = tokens.to_vector();
  const std::size_t length = values.size() / seeds.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (detail::random_fraction(detail::random_bits(~seeds[i / length], side), i % length) < share) values[i] = 0;
  }
  return models::TokenIds<Along>::from(values, axes::Batch(seeds.size()), Along(length));
}

class TranslationObjective final : public Objective {
 public:
  TranslationObjective(const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                       nn::Parameters<float>& parameters, const ProcessGroup* group)
      : settings_(settings),
        summary_(summarize(config)),
        replicas_(
            runtime, parameters, [&](const nn::Scope<float>& scope) { return model::Transformer(scope, config); },
            group) {
    if (settings.muon) zero_output_maps(parameters);
  }

  UpdateResult backward(const Examples& examples, std::int64_t step) override {
    const std::vector<TokenPair> pairs = pairs_of(examples);
    UpdateResult result;
    for (const TokenPair& pair : pairs) result.target_tokens += std::ssize(pair.target);
    const int passes = settings_.r_drop > 0 ? 2 : 1;
    const float scale = 1 / static_cast<float>(passes * result.target_tokens);
    result.loss = replicas_.backward_by_worker([&](const model::Transformer& model, int worker) {
      double loss = 0;
      for (const auto run : micro_batches(share_of(pairs, summary_, worker, replicas_.workers()), summary_, passes)) {
        std::vector<TokenPair> rows;
        std::vector<std::uint64_t> seeds;
        for (int pass = 0; pass < passes; ++pass) {
          for (const TokenPair& pair : run) {
            rows.push_back(pair);
            seeds.push_back(detail::random_bits(detail::random_bits(~settings_.seed, step), pair.id) + pass);
          }
        }
        nn::Dropout dropout(settings_.dropout, seeds);
        model::PairBatch batch = model::pad(rows);
        batch.previous = blanked(batch.previous, settings_.token_dropout, seeds, 0);
        batch.source.tokens = blanked(batch.source.tokens, settings_.token_dropout / 2, seeds, 1);
        loss += model.output().backward_loss(model::teacher_forced(model, batch, &dropout), batch.next,
                                             settings_.label_smoothing, scale, settings_.r_drop);
      }
      return loss / passes;
    });
    return result;
  }

 private:
  LearnerSettings settings_;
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

std::unique_ptr<Objective> make_translation_objective(const ModelConfig& config, const LearnerSettings& settings,
                                                      const Runtime& runtime, nn::Parameters<float>& parameters,
                                                      const ProcessGroup* group) {
  return std::make_unique<TranslationObjective>(config, settings, runtime, parameters, group);
}

}  // namespace heed
