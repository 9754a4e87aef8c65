#include "train/tasks/translation/micro_batches.hpp"

#include <algorithm>
#include <cmath>

namespace heed {
namespace {

/// On a side, padding included.
constexpr std::size_t most_tokens = 320;

/// A micro-batch reads and packs all the weights, which takes as long as this many tokens.
constexpr double overhead_tokens = 20;

/// Multiply-adds in the forward pass.
struct Costs {
  double source, target, output, source_source, target_source, target_target;

  /// Attention's small products run at about a third of the speed.
  explicit Costs(const ModelSummary& model)
      : source(model.multiply_adds.at("source")),
        target(model.multiply_adds.at("target")),
        output(model.multiply_adds.at("")),
        source_source(3 * model.attention_multiply_adds.at({"source", "source"})),
        target_source(3 * model.attention_multiply_adds.at({"target", "source"})),
        target_target(3 * model.attention_multiply_adds.at({"target", "target"})) {}

  /// Without the output layer, which skips padding.
  double layers(std::size_t source_length, std::size_t target_length) const {
    const auto s = static_cast<double>(source_length);
    const auto t = static_cast<double>(target_length);
    return s * source + t * target + s * s * source_source + t * s * target_source + t * t * target_target;
  }
  double whole(const TokenPair& pair) const {
    return layers(pair.source.size(), pair.target.size()) + static_cast<double>(pair.target.size()) * output;
  }
};

}  // namespace

std::span<const TokenPair> share_of(std::span<const TokenPair> pairs, const ModelSummary& model, int worker,
                                    int workers) {
  const Costs costs(model);
  double total = 0;
  for (const TokenPair& pair : pairs) total += costs.whole(pair);
  // A pair goes to the worker in whose share its middle falls.
  std::size_t first = 0;
  std::size_t count = 0;
  double before = 0;
  for (const TokenPair& pair : pairs) {
    const auto owner = static_cast<int>((before + costs.whole(pair) / 2) / total * workers);
    first += owner < worker;
    count += owner == worker;
    before += costs.whole(pair);
  }
  return pairs.subspan(first, count);
}

std::vector<std::span<const TokenPair>> micro_batches(std::span<const TokenPair> pairs, const ModelSummary& model,
                                                      int passes) {
  const Costs costs(model);
  const double overhead = overhead_tokens / passes * (costs.source + costs.target + costs.output);
  // The cheapest way to do the pairs from each on, and where its first run ends.
  std::vector<double> cheapest(pairs.size() + 1, 0);
  std::vector<std::size_t> ends(pairs.size());
  for (std::size_t first = pairs.size(); first-- > 0;) {
    cheapest[first] = HUGE_VAL;
    std::size_t source = 0;
    std::size_t target = 0;
    for (std::size_t count = 1; first + count <= pairs.size(); ++count) {
      source = std::max(source, pairs[first + count - 1].source.size());
      target = std::max(target, pairs[first + count - 1].target.size());
      if (count > 1 && count * std::max(source, target) > most_tokens / passes) break;
      const double cost =
          overhead + static_cast<double>(count) * costs.layers(source, target) + cheapest[first + count];
      if (cost < cheapest[first]) {
        cheapest[first] = cost;
        ends[first] = first + count;
      }
    }
  }
  std::vector<std::span<const TokenPair>> runs;
  for (std::size_t first = 0; first < pairs.size(); first = ends[first])
    runs.push_back(pairs.subspan(first, ends[first] - first));
  return runs;
}

}  // namespace heed
