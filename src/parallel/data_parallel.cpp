#include <heed/train/data_parallel.hpp>

#include <numeric>

#include <heed/backend/portable_rows.hpp>

#include "device/cpu/pages.hpp"
#include "device/cpu/runtime.hpp"

namespace heed::detail {
namespace {

using Leaves = std::map<std::string, Traced<float>>;

/// Gives a model the values of `parameters`. Each thread but the first gets gradients of its own.
class ReplicaSource final : public WeightSource<float> {
 public:
  ReplicaSource(nn::Parameters<float>& parameters, bool first) : parameters_(parameters), first_(first) {}

  Weight<float> make(const ParameterRequest& request) override {
    const std::string& name = request.name;
    if (leaves.contains(name))
      throw Error("there is a parameter '" + name + "' already; give each layer a name of its own");
    if (!raw(parameters_).contains(name)) {
      if (!first_)
        throw Error("DataParallel: '" + name + "' is not in every copy of the model; build each the same way");
      static_cast<WeightSource<float>&>(parameters_).make(request);
    }
    const Traced<float>& shared = raw(parameters_).at(name).leaf;
    if (!std::ranges::equal(shared.value.sizes(), request.sizes)) {
      throw ShapeError("DataParallel: there is a parameter '" + name + "' of another shape already");
    }
    return {leaves[name] = first_ ? shared : Traced<float>::leaf(shared.value)};
  }

  Leaves leaves;

 private:
  nn::Parameters<float>& parameters_;
  bool first_;
};

}  // namespace

struct Replicas::State {
  ThreadPool& pool;
  const ProcessGroup* group;  ///< null unless there are other ranks
  int first_worker = 0, workers = 0;
  /// For each thread, all its gradients end to end, so that ranks sum them in few messages.
  std::vector<std::shared_ptr<Pages>> gradients{};

  std::span<float> of(std::size_t thread) const { return gradients[thread]->as<float>(); }

  void lay_out(const nn::Parameters<float>& parameters, const Leaves& leaves) {
    const auto pages = gradients.emplace_back(std::make_shared<Pages>(parameters.count() * sizeof(float)));
    std::span<float> rest = pages->as<float>();
    for (const auto& [name, parameter] : raw(parameters)) {
      const Traced<float>& shared = parameter.leaf;
      const auto flat = Array<float>::over(rest.data(), shared.slot, pages);
      rest = rest.subspan(shared.slot.elements());
      if (gradients.size() == 1) {
        if (shared.node->gradient) copy_into(flat, shared.sink().zeroed());
        shared.node->gradient = flat.storage;
      } else if (leaves.contains(name)) {
        leaves.at(name).node->gradient = flat.storage;
      }
    }
  }

  /// Moves the other threads' gradients into those of the first.
  void merge() const {
    constexpr Index chunk = 64 * 1024;
    const Index count = std::ssize(of(0));
    parallel_for(gradients.size() > 1 ? (count + chunk - 1) / chunk : 0, [&](Index i) {
      PoolVector<float*> others;
      for (std::size_t thread = 1; thread < gradients.size(); ++thread) others.push_back(&of(thread)[i * chunk]);
      launch(MergeGradients<float>{std::min(chunk, count - i * chunk), &of(0)[i * chunk], others.data(),
                                   std::ssize(others)});
    });
  }
};

Replicas::Replicas(const Runtime& runtime, nn::Parameters<float>& parameters, const ProcessGroup* group,
                   const std::function<void(const nn::Scope<float>&)>& build)
    : state_(new State{pool_of(runtime), group != nullptr && group->size() > 1 ? group : nullptr}) {
  for (int thread = 0; thread < (thread == 0 ? 1 : replica_count(parameters.count(), runtime.threads())); ++thread) {
    ReplicaSource source(parameters, thread == 0);
    build(source);
    state_->lay_out(parameters, source.leaves);
  }
  state_->workers = static_cast<int>(state_->gradients.size());
  if (state_->group == nullptr) return;
  const std::vector<int> threads = group->all_gather(state_->workers);
  state_->first_worker = std::accumulate(threads.begin(), threads.begin() + group->rank(), 0);
  state_->workers = std::accumulate(threads.begin(), threads.end(), 0);
  const std::vector<Index> counts = group->all_gather(parameters.count());
  if (std::ranges::count(counts, counts[0]) != group->size())
    throw ShapeError("DataParallel: the ranks have models of different sizes");
  const StateDict state = parameters.state_dict();
  for (const auto& [name, entry] : raw(state)) group->broadcast(entry.bytes);
}

Replicas::~Replicas() = default;

int Replicas::workers() const { return state_->workers; }

double Replicas::run(const std::function<double(int, int)>& work) {
  State& state = *state_;
  // What earlier calls left is the same on all ranks, and must count once.
  if (state.first_worker > 0) std::ranges::fill(state.of(0), 0.0F);
  std::vector<double> losses(state.pool.size());
  try {
    state.pool.run([&](int thread) {
      if (thread < std::ssize(state.gradients)) losses[thread] = work(thread, state.first_worker + thread);
    });
  } catch (...) {
    state.merge();  // so that `zero_grad` clears all
    throw;
  }
  state.merge();
  if (state.group != nullptr) {
    losses = state.group->all_gather(std::accumulate(losses.begin(), losses.end(), 0.0));
    state.group->all_reduce(state.of(0));
  }
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace heed::detail
