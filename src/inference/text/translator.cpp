// The handle on an encoder-decoder. Its `translate` knows sentences and markup, and so lies in src/document.
#include <heed/translator.hpp>

#include <fmt/core.h>

#include <array>
#include <numeric>
#include <utility>

#include "inference/passes.hpp"
#include "inference/text/prompt.hpp"

namespace heed {

Translator::Translator(const std::string& model, const LoadOptions& options) : Translator(ensemble({model}, options)) {}
Translator::Translator(std::shared_ptr<const LoadedModel> model) : model_(std::move(model)) {}

Translator Translator::ensemble(const std::vector<std::string>& models, const LoadOptions& options) {
  return Translator(
      std::make_shared<LoadedModel>(models, std::initializer_list<Family>{Family::encoder_decoder}, options));
}

int Translator::layers(AttentionKind kind) const { return model_->layers(kind); }
int Translator::heads() const { return model_->config.heads; }
const std::vector<std::string>& Translator::warnings() const { return model_->warnings; }

std::vector<PairScore> Translator::score(std::span<const std::string> sources, std::span<const std::string> targets,
                                         const Conditions& conditions) const {
  if (sources.size() != targets.size())
    throw UsageError(fmt::format("cannot score {} sources against {} targets", sources.size(), targets.size()));
  const ConditionedModel model(*this, conditions);
  const Tokenizers& tokenizers = model->tokenizers;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    inference::refuse_huge(sources[i], *tokenizers.source, "source", model->context(), i);
    inference::refuse_huge(targets[i], *tokenizers.target, "target", model->context(), i);
  }
  std::vector<std::array<Tokens, 2>> sides(sources.size());
  model->parallel_for_small(sides.size(), [&](std::size_t i) {
    sides[i] = {tokenizers.source->encode(model.prefix() + sources[i]), tokenizers.target->encode_target(targets[i])};
  });
  std::vector<inference::Input> inputs;
  for (const auto& [source, target] : sides) {
    inference::require_short(source, "source", model->context(), inputs.size());
    inference::require_short(target, "target", model->context(), inputs.size());
    inputs.push_back(inference::pair_input(source, target));
  }
  std::vector<PairScore> scores;
  for (const std::vector<float>& each : inference::score(model, inputs))
    scores.push_back({std::accumulate(each.begin(), each.end(), 0.0), static_cast<int>(each.size())});
  return scores;
}

AttentionMaps Translator::attention(std::string_view source, const AttendOptions& options,
                                    const Conditions& conditions) const {
  return inference::attention(ConditionedModel(*this, conditions), {source, options.target}, options);
}

}  // namespace heed
