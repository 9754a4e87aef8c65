#include "train/tasks/translation/micro_batches.hpp"

#include <algorithm>

namespace heed {
namespace {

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

  double operator()(const TokenPair& pair) const {
    const auto s = static_cast<double>(pair.source.size());
    const auto t = static_cast<double>(pair.target.size());
    return s * source + t * (target + output) + s * s * source_source + t * s * target_source + t * t * target_target;
  }
};

}  // namespace

std::span<const TokenPair> share_of(std::span<const TokenPair> pairs, const ModelSummary& model, int worker,
                                    int workers) {
  const Costs costs(model);
  double total = 0;
  for (const TokenPair& pair : pairs) total += costs(pair);
  // A pair goes to the worker in whose share its middle falls.
  std::size_t first = 0;
  std::size_t count = 0;
  double before = 0;
  for (const TokenPair& pair : pairs) {
    const auto owner = static_cast<int>((before + costs(pair) / 2) / total * workers);
    first += owner < worker;
    count += owner == worker;
    before += costs(pair);
  }
  return pairs.subspan(first, count);
}

std::vector<std::span<const TokenPair>> micro_batches(std::span<const TokenPair> pairs, Index most_tokens) {
  const auto size_of = [](const TokenPair& pair) { return std::max(std::ssize(pair.source), std::ssize(pair.target)); };
  Index total = 0;
  for (const TokenPair& pair : pairs) total += size_of(pair);
  const Index count = (total + most_tokens - 1) / most_tokens;
  std::vector<std::span<const TokenPair>> runs;
  Index before = 0;
  for (std::size_t first = 0, end = 0; end < pairs.size();) {
    before += size_of(pairs[end++]);
    if (end < pairs.size() && before * count < total * (std::ssize(runs) + 1)) continue;
    runs.push_back(pairs.subspan(first, end - first));
    first = end;
  }
  return runs;
}

}  // namespace heed
