#include "train/tasks/translation/corpus/batches.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "train/tasks/random.hpp"

namespace heed {
namespace {

constexpr std::int64_t run_tokens = 256;

std::int64_t nearest_quotient(std::int64_t a, std::int64_t b) { return std::max<std::int64_t>(1, (a + b / 2) / b); }

std::vector<std::uint32_t> shuffled_indices(std::size_t count, Random random) {
  std::vector<std::uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  random.shuffle(indices);
  return indices;
}

/// A stable counting sort, which is quick for millions of pairs as their lengths are few.
std::vector<std::uint32_t> by_length(const TokenCorpus& corpus, Random random) {
  const auto lengths = [&](std::size_t i) { return std::pair(corpus[i].target.size(), corpus[i].source.size()); };
  std::map<std::pair<std::size_t, std::size_t>, std::uint32_t> positions;
  for (std::size_t i = 0; i < corpus.size(); ++i) ++positions[lengths(i)];
  for (std::uint32_t before = 0; auto& entry : positions) before += std::exchange(entry.second, before);
  std::vector<std::uint32_t> order(corpus.size());
  for (const std::uint32_t i : shuffled_indices(corpus.size(), random)) order[positions[lengths(i)]++] = i;
  return order;
}

}  // namespace

Batches::Batches(TokenCorpus corpus, std::int64_t batch_tokens, std::uint64_t seed, std::int64_t epochs)
    : corpus_(std::move(corpus)), seed_(seed), epochs_(epochs), pair_order_(by_length(corpus_, Random(seed))) {
  const std::int64_t total = corpus_.target_tokens();
  batch_tokens = std::min(batch_tokens, total);
  const auto wanted = nearest_quotient(total * nearest_quotient(batch_tokens, run_tokens), batch_tokens);
  const double run_size = static_cast<double>(total) / static_cast<double>(wanted);

  // A pair goes to the run in which its middle falls, so that rounding does not add up.
  double before = 0;
  std::int64_t current = -1;
  for (std::size_t i = 0; i < pair_order_.size(); ++i) {
    const auto length = static_cast<double>(corpus_[pair_order_[i]].target.size());
    const auto run = static_cast<std::int64_t>((before + length / 2) / run_size);
    if (run != current) run_starts_.push_back(i);
    current = run;
    before += length;
  }
  run_starts_.push_back(pair_order_.size());
  runs_per_update_ = nearest_quotient(batch_tokens * runs(), total);
  run_order_ = shuffled_indices(runs(), Random(seed, 1));
}

void Batches::arrange(std::int64_t epoch) {
  if (epoch == epoch_) return;
  pair_order_ = by_length(corpus_, Random(seed_, 2 * epoch));
  run_order_ = shuffled_indices(runs(), Random(seed_, 2 * epoch + 1));
  epoch_ = epoch;
}

std::vector<TokenPair> Batches::update(std::int64_t step) {
  std::int64_t end = step * runs_per_update_;
  if (epochs_ > 0) end = std::min(end, epochs_ * runs());
  // Reading a pair maps its neighbours too, so without this a mapped corpus would soon be resident as a whole.
  corpus_.release();
  std::vector<TokenPair> pairs;
  for (std::int64_t at = (step - 1) * runs_per_update_; at < end; ++at) {
    arrange(at / runs());
    const std::size_t run = run_order_[at % runs()];
    for (std::size_t i = run_starts_[run]; i < run_starts_[run + 1]; ++i) pairs.push_back(corpus_[pair_order_[i]]);
  }
  return pairs;
}

std::int64_t Batches::steps_for(std::int64_t epochs) const {
  return (epochs * runs() + runs_per_update_ - 1) / runs_per_update_;
}

double Batches::epochs_after(std::int64_t steps) const {
  const double epochs = static_cast<double>(steps * runs_per_update_) / static_cast<double>(runs());
  return epochs_ > 0 ? std::min(epochs, static_cast<double>(epochs_)) : epochs;
}

}  // namespace heed
