// The loss of a language model: the cross entropy of each token, given those before it in its document.
#include <algorithm>

#include <heed/train.hpp>

#include "model/one_stack.hpp"
#include "train/learner.hpp"
#include "train/tasks/language/task.hpp"

namespace heed {
namespace {

class LanguageObjective final : public Objective {
 public:
  LanguageObjective(const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                    nn::Parameters<float>& parameters, const ProcessGroup* group)
      : settings_(settings),
        pass_tokens_(pass_tokens(runtime)),
        replicas_(
            runtime, parameters, [&](const nn::Scope<float>& scope) { return models::Decoder<>(scope, config); },
            group) {
    zero_output_maps(parameters);
  }

  SummedLoss backward(const Examples& examples, std::int64_t step) override {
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
        seeds.push_back(detail::random_bits(detail::random_bits(~settings_.seed, step), id));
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

 private:
  LearnerSettings settings_;
  Index pass_tokens_;
  DataParallel<models::Decoder<>> replicas_;
};

}  // namespace

std::unique_ptr<Objective> make_language_objective(const ModelConfig& config, const LearnerSettings& settings,
                                                   const Runtime& runtime, nn::Parameters<float>& parameters,
                                                   const ProcessGroup* group) {
  return std::make_unique<LanguageObjective>(config, settings, runtime, parameters, group);
}

}  // namespace heed
