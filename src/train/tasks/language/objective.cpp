// The loss of a language model: the cross entropy of each token, given those before it in its document.
#include <algorithm>

#include <heed/train.hpp>

#include "model/one_stack.hpp"
#include "train/learner.hpp"
#include "train/tasks/language/task.hpp"

namespace heed {
namespace {

/// Each input ends with the last token that has a target.
struct TargetedDocuments {
  std::vector<std::span<const Token>> inputs, targets;
};

/// From the windows that `Windows::take` describes.
TargetedDocuments documents_of(const Examples& examples) {
  TargetedDocuments all;
  const auto sequences = examples.sequences();
  for (std::size_t row = 0; row < sequences.size(); row += 3) {
    const std::span<const Token> tokens = sequences[row], targets = sequences[row + 1], numbers = sequences[row + 2];
    for (std::size_t start = 0, end = 0; start < tokens.size(); start = end) {
      while (end < tokens.size() && numbers[end] == numbers[start]) ++end;
      // A text's first token is predicted from the end of the document before.
      std::size_t last = std::min(end, tokens.size() - 1);
      while (last > start && targets[last] < 0) --last;
      if (last == start) continue;
      all.inputs.push_back(tokens.subspan(start, last - start));
      all.targets.push_back(targets.subspan(start + 1, last - start));
    }
  }
  return all;
}

class LanguageObjective final : public Objective {
 public:
  explicit LanguageObjective(const ObjectiveContext& context)
      : settings_(context.settings),
        pass_tokens_(context.pass_tokens()),
        replicas_(
            context.runtime, context.parameters,
            [&](const nn::Scope<float>& scope) { return models::Decoder<>(context.blocks(scope), context.config); },
            context.group) {
    zero_output_maps(context.parameters);
  }

  SummedLoss backward(const Examples& examples, std::int64_t step) override {
    return settings_.repacks_documents ? backward_of_documents(examples, step) : backward_of_windows(examples, step);
  }

 private:
  SummedLoss backward_of_windows(const Examples& examples, std::int64_t step) {
    using namespace axes;
    using Part = Axis<"part", 3>;
    const Index rows = std::ssize(examples.ids), context = examples.lengths.front() - 1;
    // As many for each worker, and no more tokens in each than the device wants in a pass.
    const Index most_rows = std::max<Index>(1, pass_tokens_ / context) * replicas_.workers();
    const Index count = std::min(rows, (rows + most_rows - 1) / most_rows * replicas_.workers());

    const Index row_size = 3 * (context + 1);
    Index target_tokens = 0;
    for (Index row = 0; row < rows; ++row) {
      const auto targets = std::span(examples.tokens).subspan(row * row_size + context + 2, context);
      target_tokens += std::ranges::count_if(targets, [](Token target) { return target >= 0; });
    }
    const auto loss = replicas_.backward(on_device, count, [&](const models::Decoder<>& model, Index i) {
      const Index first = rows * i / count, last = rows * (i + 1) / count;
      const auto values = std::span(examples.tokens).subspan(first * row_size, (last - first) * row_size);
      const auto [tokens, targets, documents] =
          unbind<Part>(Tensor<Token, Batch, Part, Seq>::from(values, Batch(last - first), Part(), Seq(context + 1)));
      // Documents are numbered from 0 in each row, so its last number says whether it has several.
      bool several_documents = false;
      for (Index end = row_size; end <= std::ssize(values); end += row_size) several_documents |= values[end - 1] > 0;
      std::vector<std::uint64_t> seeds, weight_seeds;
      for (const std::uint64_t id : std::span(examples.ids).subspan(first, last - first)) {
        seeds.push_back(dropout_seed(settings_, step, id));
        weight_seeds.push_back(~seeds.back());
      }
      nn::Dropout dropout(settings_.dropout, seeds), on_weights(settings_.dropout, weight_seeds);
      models::Pass<Seq> pass{.dropout = &dropout, .attention_dropout = &on_weights};
      if (several_documents) pass.documents = slice<Seq>(documents, 0, context);
      return model.output().backward_loss(on_device, model(slice<Seq>(tokens, 0, context), pass),
                                          slice<Seq>(targets, 1, context + 1), settings_.label_smoothing,
                                          1 / static_cast<float>(target_tokens));
    });
    return {loss, target_tokens};
  }

  /// It computes no padding, a system prompt that neighbours share just once, and logits just where there is a target.
  SummedLoss backward_of_documents(const Examples& examples, std::int64_t step) {
    const TargetedDocuments all = documents_of(examples);
    std::vector<Index> own_tokens;
    Index target_tokens = 0;
    for (std::size_t i = 0; i < all.inputs.size(); ++i) {
      own_tokens.push_back(std::ssize(all.inputs[i]) -
                           (i > 0 ? model::shared_prefix(all.inputs[i - 1], all.inputs[i]) : 0));
      target_tokens += std::ranges::count_if(all.targets[i], [](Token target) { return target >= 0; });
    }
    const std::vector<Index> cuts = even_cuts(own_tokens, pass_tokens_, replicas_.workers());
    const auto loss =
        replicas_.backward(on_device, std::ssize(cuts) - 1, [&](const models::Decoder<>& decoder, Index part) {
          const auto inputs = std::span(all.inputs).subspan(cuts[part], cuts[part + 1] - cuts[part]);
          // With dropout each document has masks of its own, whatever its neighbours are.
          const auto rows =
              settings_.dropout > 0 ? model::PackedRows(inputs) : model::PackedRows::sharing_prefixes(inputs);
          std::vector<std::uint64_t> seeds;
          Tokens places, targets;
          for (Index i = 0; i < std::ssize(inputs); ++i) {
            seeds.push_back(dropout_seed(settings_, step, cuts[part] + i));
            for (Index at = 0; const Token target : all.targets[cuts[part] + i]) {
              if (target >= 0) places.push_back(rows.sequences.place(i, at));
              if (target >= 0) targets.push_back(target);
              ++at;
            }
          }
          nn::Dropout dropout(settings_.dropout, seeds);
          const auto states = decoder(rows.tokens, {.dropout = &dropout, .sequences = &rows.sequences});
          return decoder.output().backward_loss(on_device, model::states_in(states, places), model::as_row(targets),
                                                settings_.label_smoothing, 1 / static_cast<float>(target_tokens));
        });
    return {loss, target_tokens};
  }

  LearnerSettings settings_;
  Index pass_tokens_;
  DataParallel<models::Decoder<>> replicas_;
};

}  // namespace

std::unique_ptr<Objective> make_language_objective(const ObjectiveContext& context) {
  return std::make_unique<LanguageObjective>(context);
}

}  // namespace heed
