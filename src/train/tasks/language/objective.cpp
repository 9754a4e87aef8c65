// The loss of a language model: the cross entropy of each token, given those before it in its document.
#include <heed/train.hpp>

#include "model/one_stack.hpp"
#include "train/tasks/language/task.hpp"

namespace heed {
namespace {

class LanguageObjective final : public Objective {
 public:
  LanguageObjective(const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                    nn::Parameters<float>& parameters, const ProcessGroup* group)
      : settings_(settings),
        replicas_(
            runtime, parameters, [&](const nn::Scope<float>& scope) { return models::Decoder<>(scope, config); },
            group) {
    zero_output_maps(parameters);
  }

  UpdateResult backward(const Examples& examples, std::int64_t step) override {
    using namespace axes;
    using Part = Axis<"part", 2>;
    const Index rows = std::ssize(examples.ids), context = examples.lengths.front() - 1;
    const auto all =
        Tensor<const Token, Batch, Part, Seq>::borrow(examples.tokens, Batch(rows), Part(), Seq(context + 1));
    // As many for each worker, and few enough tokens in each for its activations to stay in cache.
    const Index most_rows = std::max<Index>(1, micro_batch_tokens / context) * replicas_.workers();
    const Index count = std::min(rows, (rows + most_rows - 1) / most_rows * replicas_.workers());

    UpdateResult result{.target_tokens = rows * context};
    result.loss = replicas_.backward(count, [&](const models::Decoder<>& model, Index i) {
      const Index first = rows * i / count, last = rows * (i + 1) / count;
      const auto [tokens, documents] = unbind<Part>(slice<Batch>(all, first, last));
      std::vector<std::uint64_t> seeds, weight_seeds;
      for (const std::uint64_t id : std::span(examples.ids).subspan(first, last - first)) {
        seeds.push_back(detail::random_bits(detail::random_bits(~settings_.seed, step), id));
        weight_seeds.push_back(~seeds.back());
      }
      nn::Dropout dropout(settings_.dropout, seeds), on_weights(settings_.dropout, weight_seeds);
      models::Pass<Seq> pass{.dropout = &dropout, .attention_dropout = &on_weights};
      if (max(documents).item() > 0) pass.documents = slice<Seq>(documents, 0, context);
      return model.output().backward_loss(model(slice<Seq>(tokens, 0, context).clone(), pass),
                                          slice<Seq>(tokens, 1, context + 1), settings_.label_smoothing,
                                          1 / static_cast<float>(result.target_tokens));
    });
    return result;
  }

 private:
  LearnerSettings settings_;
  DataParallel<models::Decoder<>> replicas_;
};

}  // namespace

std::unique_ptr<Objective> make_language_objective(const ModelConfig& config, const LearnerSettings& settings,
                                                   const Runtime& runtime, nn::Parameters<float>& parameters,
                                                   const ProcessGroup* group) {
  return std::make_unique<LanguageObjective>(config, settings, runtime, parameters, group);
}

}  // namespace heed
