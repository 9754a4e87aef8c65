#include <numeric>

#include "analysis/causal/probing.hpp"
#include "support/limits.hpp"

namespace heed::inspect {
namespace {

constexpr std::size_t most_steps = 512;

using Embeddings = Tensor<float, Seq, Model>;

/// A point on the line from the baseline's embeddings to the text's.
struct PathPoint {
  double value = 0;
  std::vector<float> slopes{};  ///< of the output along the line, split among the tokens

  double slope() const { return std::accumulate(slopes.begin(), slopes.end(), 0.0); }
};

/// By the share of the way.
using Path = std::map<float, PathPoint>;

Embeddings embeddings_of(const ConditionedModel& model, const Prompt& prompt) {
  Embeddings found;
  Probes probes{model.conditions()};
  probes.on_states({model->kinds().front(), 0, ProbePoint::embeddings},
                   [&](States& x) { found = x.value().at<Batch>(0); });
  model->run([&] { model->network().states(std::array{prompt.input()}, probes); });
  return found;
}

void evaluate_at(const ConditionedModel& model, const Prompt& prompt, const Output& output, const Embeddings& from,
                 const Embeddings& to, std::span<const float> shares, Path& path) {
  const std::size_t most = std::max<std::size_t>(1, limits::pass_tokens / 4 / prompt.input().longest_side());
  for (const float share : shares) path[share];
  model->parallel_for((shares.size() + most - 1) / most, [&](std::size_t number) {
    const auto batch = shares.subspan(number * most, std::min(most, shares.size() - number * most));
    const Batch rows(batch.size());
    const States input(
        repeat<"seq model -> batch seq model">(to - from, rows) * Tensor<float, Batch>::from(batch, rows) + from);
    Probes probes{model.conditions()};
    probes.on_states({model->kinds().front(), 0, ProbePoint::embeddings}, [&](States& x) { x = input; });
    const Var<float, Batch> values = measure(*model, prompt, std::vector(batch.size(), output), probes);
    sum(values).backward();
    const auto slopes = sum<Model>(input.grad() * (to - from));
    for (Index row = 0; const float value : values.value().to_vector()) {
      path.at(batch[row]) = {value, slopes.at<Batch>(row).to_vector()};
      ++row;
    }
  });
}

/// 1% of the change in the output, unless that is next to nothing. A small probability is as exact as a large one.
double tolerance_of(const Path& path, Metric metric) {
  const double from = path.at(0).value, to = path.at(1).value;
  return std::max(0.01 * std::abs(to - from),
                  1e-3 * (metric == Metric::logit ? 1 : std::max(std::abs(from), std::abs(to))));
}

/// The middles of the stretches on which the trapezoid rule misses the change in the output by most; or none, if all
/// together miss it by less than the tolerance.
std::vector<float> shares_to_add(const Path& path, double tolerance) {
  std::multimap<double, float, std::greater<>> by_error;
  double total = 0;
  for (auto low = path.begin(), high = std::next(low); high != path.end(); low = high++) {
    const double estimate = (high->first - low->first) * (low->second.slope() + high->second.slope()) / 2;
    total +=
        by_error.emplace(std::abs(high->second.value - low->second.value - estimate), (low->first + high->first) / 2)
            ->first;
  }
  std::vector<float> shares;
  if (total <= tolerance) return shares;
  // Rounding alone can keep the sum above 1%, so a long path grows in few, large batches.
  const std::size_t count =
      std::min(std::max<std::size_t>(8, path.size() / 2), most_steps - std::min(most_steps, path.size()));
  for (auto next = by_error.begin(); shares.size() < count; ++next) shares.push_back(next->second);
  return shares;
}

Output likeliest_output(const ConditionedModel& model, const Prompt& prompt) {
  const Predictions best = inference::predict(model, {&prompt, 1}, 1).front();
  if (best.predictions.size() != 1)
    throw UsageError(fmt::format(
        "only a text with one prediction can be explained, and this has {}; see heed attend --weights gradient",
        best.predictions.size()));
  return {best.predictions[0].position, {best.predictions[0].top[0].id}};
}

}  // namespace

TokenAttribution integrated_gradients(const ConditionedModel& model, const Prompt& prompt,
                                      const std::optional<Answer>& answer) {
  Output output = answer ? output_of(model, prompt, *answer) : likeliest_output(model, prompt);
  // Along the path all of a vocabulary's logits drift together, by more than one changes against the others.
  if (model->config.family != Family::encoder && output.versus.empty() && !(answer && answer->metric))
    output.metric = Metric::probability;
  TokenAttribution result{{output.metric, {described(*model, output)}, prompt.described.source_text}, prompt.described};

  // Zeros are no baseline: a norm makes a short vector long, so the whole change would come at the path's very start.
  const NamedTokens& named = model->tokenizers.source->named();
  const bool masks = named.mask && model->config.family == Family::encoder;
  const Token blank = masks ? *named.mask : named.unknown.value_or(named.eos.value_or(0));
  Prompt blanked = prompt;
  for (std::size_t i = 0; i < prompt.tokens.size(); ++i) {
    if (prompt.described.source[i].word >= 0) blanked.tokens[i] = blank;
  }
  result.baseline_token = model->tokenizers.source->spelling(blank);
  const Embeddings from = embeddings_of(model, blanked), to = embeddings_of(model, prompt);

  Path path;
  for (std::vector<float> shares{0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1}; !shares.empty();
       shares = shares_to_add(path, tolerance_of(path, output.metric)))
    evaluate_at(model, prompt, output, from, to, shares, path);
  result.scores.resize(prompt.tokens.size());
  for (auto low = path.begin(), high = std::next(low); high != path.end(); low = high++) {
    for (std::size_t i = 0; i < result.scores.size(); ++i)
      result.scores[i] += (high->first - low->first) * (low->second.slopes[i] + high->second.slopes[i]) / 2;
  }
  result.value = path.at(1).value;
  result.baseline = path.at(0).value;
  double miss = result.baseline - result.value, largest = 0;
  for (const double score : result.scores) miss += score, largest = std::max(largest, std::abs(score));
  if (!(std::abs(miss) <= std::max(5 * tolerance_of(path, output.metric), 0.05 * largest)))
    throw Error(
        "the integrated gradients of this text do not converge in 512 steps; see heed attend --weights gradient");
  return result;
}

}  // namespace heed::inspect
