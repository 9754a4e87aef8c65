#include "analysis/activations.hpp"

#include "analysis/causal/probing.hpp"
#include "inference/passes.hpp"
#include "support/limits.hpp"

namespace heed::inspect {
namespace {

/// Thrown through a pass to end it.
struct AllRecorded {};

/// By text and then by site.
std::vector<std::vector<std::vector<float>>> activations_of(const ConditionedModel& model,
                                                            std::span<const ProbeSite> sites,
                                                            std::span<const Input> inputs) {
  std::vector found(inputs.size(), std::vector<std::vector<float>>(sites.size()));
  const auto batches = inference::batches_of(inputs, limits::pass_tokens);
  model->parallel_for(batches.size(), [&](std::size_t number) {
    Probes probes{model.conditions()};
    std::size_t left = sites.size();
    for (std::size_t i = 0; i < sites.size(); ++i) {
      probes.on(sites[i], [&, i](Activations& x) {
        const bool is_of_source = inference::side_of(sites[i]) == AttentionKind::encoder;
        for (Index row = 0; const std::size_t text : batches[number]) {
          const std::size_t length = is_of_source ? inputs[text].tokens.size() : inputs[text].positions();
          found[text][i] = slice<Seq>(x.value().at<Batch>(row++), 0, static_cast<Index>(length)).to_vector();
        }
        if (--left == 0) throw AllRecorded();
      });
    }
    try {
      model->network().states(inference::picked(inputs, batches[number]), probes);
    } catch (const AllRecorded&) {
    }
  });
  return found;
}

}  // namespace

void for_each_activations(const ConditionedModel& model, std::span<const ProbeSite> sites, const NextPrompt& next,
                          const TakeActivations& take) {
  for (const ProbeSite& site : sites) model->shape_at(site);
  const std::vector<std::vector<float>> none(sites.size());
  for (bool has_more = true; has_more;) {
    std::vector<Prompt> prompts;
    std::size_t tokens = 0;
    for (Prompt prompt; tokens < 2 * model->threads() * limits::pass_tokens && (has_more = next(prompt));)
      tokens += 1 + prompts.emplace_back(std::move(prompt)).input().longest_side();
    std::vector<Input> inputs;
    for (const Prompt& prompt : prompts) {
      if (!prompt.tokens.empty()) inputs.push_back(prompt.input());
    }
    const auto found = activations_of(model, sites, inputs);
    for (auto own = found.begin(); const Prompt& prompt : prompts) take(prompt, prompt.tokens.empty() ? none : *own++);
  }
}

Tokens tokens_at(const LoadedModel& model, const ProbeSite& site, const Prompt& prompt) {
  return model.translates() && inference::side_of(site) == AttentionKind::decoder ? prompt.target : prompt.tokens;
}

std::vector<float> summarised(const ProbeSite& site, std::span<const float> activations, std::size_t width,
                              Summary summary) {
  if (summary == Summary::last) activations = activations.last(width);
  if (inference::side_of(site) == AttentionKind::decoder && activations.size() > width)
    activations = activations.subspan(width);
  const Tensor<const float, Seq, Feature> all =
      Tensor<const float, Seq, Feature>::borrow(activations, Seq(activations.size() / width), Feature(width));
  return mean<Seq>(all).to_vector();
}

std::map<ProbeSite, std::vector<float>> mean_activations(const ConditionedModel& model,
                                                         std::span<const ProbeSite> sites, const NextPrompt& next,
                                                         Summary summary) {
  std::map<ProbeSite, std::vector<float>> means;
  float count = 0;
  for_each_activations(model, sites, next, [&](const Prompt& prompt, std::span<const std::vector<float>> all) {
    if (prompt.tokens.empty()) return;
    ++count;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const auto [heads, features] = model->shape_at(sites[i]);
      std::vector<float>& mean = means.try_emplace(sites[i], heads * features).first->second;
      std::ranges::transform(mean, summarised(sites[i], all[i], mean.size(), summary), mean.begin(),
                             [&](float so_far, float own) { return so_far + (own - so_far) / count; });
    }
  });
  if (count == 0) throw Error("there is no text to take the mean over");
  return means;
}

}  // namespace heed::inspect
