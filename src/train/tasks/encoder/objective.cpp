// The losses of an encoder: of classes, of several labels, of a number, of tags, of answers, and of embeddings.
#include <bit>

#include <heed/train.hpp>

#include "inference/text/evaluate_labels.hpp"
#include "model/one_stack.hpp"
#include "train/learner.hpp"
#include "train/tasks/encoder/task.hpp"

namespace heed::model {
namespace {

/// The examples of one micro-batch.
struct EncoderBatch {
  std::vector<std::span<const Token>> tokens, seconds, targets;
  std::vector<std::uint64_t> seeds;
};

/// The cross entropy of each text's class, or of each word's tag. It runs the backward pass.
Tensor<double> class_loss(const EncoderWithHead& model, const States<Seq>& states, const EncoderBatch& batch,
                          float smoothing, float scale) {
  Tokens targets;
  for (const auto own : batch.targets) targets.insert(targets.end(), own.begin(), own.end());
  return model.output().backward_loss(on_device, model.features(states), as_row(targets), smoothing, scale);
}

/// Binary cross entropy, summed over the labels; or the squared error of a number.
Tensor<double> value_loss(const Logits& logits, const EncoderBatch& batch, bool is_number, float scale) {
  const Index classes = logits.size<Vocab>();
  std::vector<float> values(batch.targets.size() * classes);
  for (std::size_t row = 0; row < batch.targets.size(); ++row) {
    for (const Token target : batch.targets[row])
      values[row * classes + (is_number ? 0 : target)] = is_number ? std::bit_cast<float>(target) : 1;
  }
  const auto y = Tensor<float, Batch, Seq, Vocab>::from(values, Batch(1), Seq(batch.targets.size()), Vocab(classes));
  const auto z = logits.value();
  logits.backward(is_number ? 2 * scale * (z - y) : scale * (1.0F / (1.0F + exp(-z)) - y));
  return cast<double>(sum(is_number ? (z - y) * (z - y) : relu(z) - z * y + log1p(exp(-abs(z)))));
}

/// The cross entropy of the position at which each answer starts, and of that at which it ends, in the mean.
Tensor<double> span_loss(const Logits& logits, const EncoderBatch& batch, float scale) {
  auto loss = Var<float>::constant(Tensor<float>());
  for (Index row = 0, first = 0; row < std::ssize(batch.tokens); first += std::ssize(batch.tokens[row++])) {
    const auto own = log_softmax<Seq>(slice<Seq>(logits.at<Batch>(0), first, first + std::ssize(batch.tokens[row])));
    for (const int end : {0, 1}) loss = loss - own.at<Seq>(batch.targets[row][end]).at<Vocab>(end) / 2;
  }
  (loss * scale).backward();
  return cast<double>(loss.value());
}

/// Each first text should find its own second among all the batch's (Henderson et al. 2017).
Tensor<double> contrastive_loss(const EncoderWithHead& model, EncoderBatch batch, const LearnerSettings& settings,
                                float scale) {
  const Index count = std::ssize(batch.tokens);
  // A copy of the right text, or another that the same query has, is no negative.
  std::vector<float> hidden(count * count);
  Tokens skipped(2 * count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) {
      const bool is_twin = std::ranges::equal(batch.tokens[i], batch.tokens[j]) ||
                           std::ranges::equal(batch.seconds[i], batch.seconds[j]);
      hidden[i * count + j] = i != j && is_twin ? -1e4F : 0;
    }
    skipped[i] = batch.targets[i][0];
    skipped[count + i] = batch.targets[i][1];
    batch.seeds.push_back(~batch.seeds[i]);
  }
  batch.tokens.insert(batch.tokens.end(), batch.seconds.begin(), batch.seconds.end());
  const PackedRows rows(batch.tokens);
  nn::Dropout dropout(settings.dropout, batch.seeds);
  const auto vectors = unit_length(pooled(model.states(rows, {.dropout = &dropout}), rows, settings.pooling, skipped));
  const auto cosines = einsum<"batch model, key=batch model -> batch key">(slice<Batch>(vectors, 0, count),
                                                                           slice<Batch>(vectors, count, 2 * count));
  const auto scores =
      cosines * inference::similarity_scale + Tensor<float, Batch, Key>::from(hidden, Batch(count), Key(count));
  const auto loss = -sum(diagonal<Batch, Key>(log_softmax<Key>(scores)));
  (loss * scale).backward();
  return cast<double>(loss.value());
}

/// A micro-batch is also the set of negatives, so its bounds must not depend on the workers or the device.
std::vector<Index> contrastive_cuts(std::span<const Index> tokens) {
  constexpr Index most_pairs = 32, fewest_pairs = 4, most_tokens = 4096;
  const Index pairs = std::ssize(tokens), total = std::accumulate(tokens.begin(), tokens.end(), Index{0});
  const Index count =
      std::max((pairs + most_pairs - 1) / most_pairs, std::min(total / most_tokens + 1, pairs / fewest_pairs));
  std::vector<Index> cuts;
  for (Index i = 0; i <= count; ++i) cuts.push_back(pairs * i / count);
  return cuts;
}

class EncoderObjective final : public Objective {
 public:
  explicit EncoderObjective(const ObjectiveContext& context)
      : config_(context.config),
        settings_(context.settings),
        pass_tokens_(context.pass_tokens()),
        replicas_(
            context.runtime, context.parameters,
            [&](const nn::Scope<float>& scope) { return EncoderWithHead(context.blocks(scope), scope, config_); },
            context.group) {}

  /// The loop counts tokens, so the mean loss is weighted by them.
  SummedLoss backward(const Examples& examples, std::int64_t step) override {
    const bool embeds = config_.head == EncoderHead::none, answers = config_.class_scores == ClassScores::span;
    const bool tags = config_.head == EncoderHead::token_classes && !answers;
    const auto sequences = examples.sequences();
    std::vector<Index> lengths;
    Index targets = 0;
    for (std::size_t at = 0; at < sequences.size(); at += 3) {
      lengths.push_back(std::ssize(sequences[at]) + (embeds ? std::ssize(sequences[at + 1]) : 0));
      targets += tags ? std::ranges::count_if(sequences[at + 2], [](Token tag) { return tag >= 0; }) : 1;
    }
    const float scale = 1 / static_cast<float>(std::max<Index>(targets, 1));
    const std::vector<Index> cuts =
        embeds ? contrastive_cuts(lengths) : even_cuts(lengths, pass_tokens_, replicas_.workers());
    const auto loss =
        replicas_.backward(on_device, std::ssize(cuts) - 1, [&](const EncoderWithHead& model, Index part) {
          EncoderBatch batch;
          for (Index i = cuts[part]; i < cuts[part + 1]; ++i) {
            batch.tokens.push_back(sequences[3 * i]);
            batch.seconds.push_back(sequences[3 * i + 1]);
            batch.targets.push_back(sequences[3 * i + 2]);
            batch.seeds.push_back(dropout_seed(settings_, step, examples.ids[i]));
          }
          if (embeds) return contrastive_loss(model, batch, settings_, scale);
          nn::Dropout dropout(settings_.dropout, batch.seeds);
          const States<Seq> states = model.states(PackedRows(batch.tokens, batch.seconds), {.dropout = &dropout});
          if (answers) return span_loss(model.logits(states), batch, scale);
          if (config_.class_scores == ClassScores::softmax)
            return class_loss(model, states, batch, settings_.label_smoothing, scale);
          return value_loss(model.logits(states), batch, config_.class_scores == ClassScores::raw, scale);
        });
    const Index tokens = std::accumulate(lengths.begin(), lengths.end(), Index{0});
    return {loss * (double{scale} * static_cast<double>(tokens)), tokens};
  }

 private:
  ModelConfig config_;
  LearnerSettings settings_;
  Index pass_tokens_;
  DataParallel<EncoderWithHead> replicas_;
};

}  // namespace
}  // namespace heed::model

std::unique_ptr<heed::Objective> heed::make_encoder_objective(const ObjectiveContext& context) {
  return std::make_unique<model::EncoderObjective>(context);
}
