#include "train/learner.hpp"

#include <numeric>

#include "kernels/machine.hpp"
#include "kernels/pages.hpp"
#include "model/batch.hpp"
#include "store/formats/raw_tensor.hpp"
#include "train/micro_batches.hpp"
#include "train/ranks/team.hpp"

namespace heed {
namespace {

/// A stretch of the flat vectors.
struct Extent {
  Index first = 0, count = 0;
  bool decays = false;

  template <class T>
  std::span<T> of(std::span<T> all) const {
    return all.subspan(first, count);
  }
};

using Extents = std::map<std::string, Extent>;

/// Gives a model parameters that lie in one vector, and gradients that lie in another.
class FlatWeights final : public detail::WeightSource<float> {
 public:
  FlatWeights(const Extents& extents, std::span<float> values, std::span<float> gradients,
              std::optional<std::uint64_t> seed)
      : extents_(extents), values_(values), gradients_(gradients), seed_(seed) {}

  detail::Weight<float> make(const std::string& name, const detail::Sizes& sizes, detail::Initial initial) override {
    const Extent& extent = extents_.at(name);
    const detail::Layout layout = detail::row_major(sizes);
    detail::expect_size("Learner", name, extent.count, layout.elements());
    const auto leaf = detail::Traced<float>::leaf(detail::Array<float>::over(extent.of(values_).data(), layout));
    leaf.node->gradient = detail::Array<float>::over(extent.of(gradients_).data(), layout).storage;
    if (seed_) initialise(leaf.value, initial, *seed_, name);
    return {leaf};
  }

 private:
  const Extents& extents_;
  std::span<float> values_, gradients_;
  std::optional<std::uint64_t> seed_;
};

/// One worker's view of the shared parameters, with gradients of its own.
struct Replica {
  Pages gradients;
  std::optional<model::Transformer> model;
  double loss = 0;

  explicit Replica(std::size_t bytes) : gradients(bytes) {}
};

}  // namespace

struct Learner::State {
  ModelConfig config;
  LearnerSettings settings;
  ThreadPool& pool;
  Team* team;  ///< null unless there are other ranks
  std::size_t bytes;
  Pages values, first_moment, second_moment;
  Extents extents;
  /// The optimiser's units of work. They are the same for any number of workers, and so is the order of all sums.
  std::vector<Extent> pieces;
  std::vector<std::unique_ptr<Replica>> replicas;

  State(const ModelConfig& shape, const LearnerSettings& given, ThreadPool& workers, Team* ranks)
      : config(shape),
        settings(given),
        pool(workers),
        team(ranks != nullptr && ranks->size() > 1 ? ranks : nullptr),
        bytes(parameter_count(shape) * sizeof(float)),
        values(bytes),
        first_moment(bytes),
        second_moment(bytes) {
    constexpr Index piece = 16 * 1024;
    Index first = 0;
    for (const auto& [name, sizes] : parameter_shapes(config)) {
      const Index count = std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies{});
      extents[name] = {first, count};
      for (Index at = 0; at < count; at += piece)
        pieces.push_back({first + at, std::min(piece, count - at), sizes.size() == 2});
      first += count;
    }
  }

  void add_gradients(Replica& replica, std::span<const TokenPair> pairs, std::int64_t step, float scale) const {
    std::vector<std::uint64_t> seeds;
    seeds.reserve(pairs.size());
    for (const TokenPair& pair : pairs)
      seeds.push_back(detail::random_bits(detail::random_bits(~settings.seed, step), pair.id));
    model::Pass pass{nn::Dropout(settings.dropout, seeds)};
    const model::PairBatch batch = model::pad(pairs);
    const auto states = teacher_forced(*replica.model, batch, pass);
    replica.loss += replica.model->output().backward_loss(states, batch.next, settings.label_smoothing, scale);
  }

  /// Calls `work(i)` for each piece; each worker takes a run of neighbours.
  template <class Work>
  void for_pieces(const Work& work) {
    constexpr std::size_t run = 16;
    pool.for_each((pieces.size() + run - 1) / run, [&](std::size_t index) {
      const TunedKernels kernels;
      for (std::size_t i = index * run; i < std::min(pieces.size(), (index + 1) * run); ++i) work(i);
    });
  }

  /// Sums the gradients of the first `count` replicas into those of the first, and returns their norm.
  double merge(std::size_t count) {
    std::vector<double> squares(pieces.size());
    for_pieces([&](std::size_t i) {
      detail::PoolVector<float*> parts;
      for (const auto& replica : std::span(replicas).first(count))
        parts.push_back(pieces[i].of(replica->gradients.as<float>()).data());
      const auto others = std::span(parts).subspan(1);
      launch(detail::MergeGradients<float>{pieces[i].count, parts[0], others.data(), std::ssize(others), &squares[i]});
    });
    return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  }

  /// Leaves the sum of all workers' gradients in the first replica of every rank.
  void add_up(UpdateResult& result) {
    for (const auto& replica : replicas) result.loss += replica->loss;
    if (team == nullptr || replicas.size() > 1) result.gradient_norm = merge(replicas.size());
    if (team == nullptr) return;
    const std::vector<double> losses = team->gather(result.loss);
    result.loss = std::accumulate(losses.begin(), losses.end(), 0.0);
    team->sum(replicas[0]->gradients.as<float>());
    result.gradient_norm = merge(1);
  }

  void adam(std::int64_t step, float rate, float gradient_scale) {
    for_pieces([&](std::size_t i) {
      const auto part = [&](const Pages& pages) { return pieces[i].of(pages.as<float>()).data(); };
      launch(detail::AdamStep<float>{pieces[i].count, part(values), part(replicas[0]->gradients), part(first_moment),
                                     part(second_moment), gradient_scale, rate, settings.beta1, settings.beta2,
                                     settings.epsilon, pieces[i].decays ? settings.weight_decay : 0, step});
    });
  }
};

Learner::Learner(const ModelConfig& config, const WeightMap& initial, const LearnerSettings& settings, ThreadPool& pool,
                 Team* team)
    : state_(std::make_unique<State>(config, settings, pool, team)) {
  for (int worker = 0; worker < pool.size(); ++worker) {
    Replica& replica = *state_->replicas.emplace_back(std::make_unique<Replica>(state_->bytes));
    const auto seed = worker == 0 && initial.empty() ? std::optional(settings.seed) : std::nullopt;
    FlatWeights weights(state_->extents, parameters(), replica.gradients.as<float>(), seed);
    replica.model.emplace(weights, config);
  }
  if (initial.empty()) return;
  for (const ParameterShape& parameter : parameter_shapes(config)) {
    const std::span<float> to = state_->extents.at(parameter.name).of(parameters());
    std::copy_n(stored_parameter(initial, parameter).read().get(), to.size(), to.begin());
  }
}

Learner::~Learner() = default;

UpdateResult Learner::update(std::span<const TokenPair> pairs, std::int64_t step, float learning_rate) {
  State& state = *state_;
  UpdateResult result;
  for (const TokenPair& pair : pairs) result.target_tokens += std::ssize(pair.target);
  const int first = state.team != nullptr ? state.team->first_worker() : 0;
  const int workers = state.team != nullptr ? state.team->workers() : state.pool.size();
  state.pool.run([&](int worker) {
    const TunedKernels kernels;
    Replica& replica = *state.replicas[worker];
    replica.loss = 0;
    for (const auto run : micro_batches(share_of(pairs, state.config, first + worker, workers), state.config)) {
      state.add_gradients(replica, run, step, 1 / static_cast<float>(result.target_tokens));
    }
  });
  state.add_up(result);
  result.applied = std::isfinite(result.loss) && std::isfinite(result.gradient_norm);
  if (result.applied) {
    const double clip = state.settings.clip_norm;
    state.adam(step, learning_rate,
               clip > 0 && result.gradient_norm > clip ? static_cast<float>(clip / result.gradient_norm) : 1);
  } else {
    std::ranges::fill(state.replicas[0]->gradients.as<float>(), 0.0F);
  }
  return result;
}

std::span<float> Learner::parameters() { return state_->values.as<float>(); }
std::span<float> Learner::first_moment() { return state_->first_moment.as<float>(); }
std::span<float> Learner::second_moment() { return state_->second_moment.as<float>(); }

WeightMap Learner::named(std::span<const float> values) const {
  WeightMap weights;
  for (const auto& [name, shape] : parameter_shapes(state_->config)) {
    weights[name] = borrowed_tensor(shape, state_->extents.at(name).of(values));
  }
  return weights;
}

}  // namespace heed
