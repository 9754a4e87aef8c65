#include <heed/train/data_parallel.hpp>

#include <numeric>

#include <heed/backend/portable/optimizer.hpp>

#include "device/gpus.hpp"
#include "device/runtime.hpp"
#include "parallel/gpu_ranks.hpp"
#include "support/module.hpp"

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

  void note_frozen(Index elements) override { frozen += elements; }

  Leaves leaves;
  Index frozen = 0;

 private:
  nn::Parameters<float>& parameters_;
  bool first_;
};

/// Null unless every rank computes on a GPU.
const GpuAllReduce* join_gpus(const ProcessGroup& group) {
  using Uuid = decltype(GpuInfo::uuid);
  Gpu* gpu = gpu_of(active_device);
  const std::vector<Uuid> all = group.all_gather(gpu != nullptr ? gpu->info.uuid : Uuid());
  if (std::ranges::count(all, Uuid()) > 0) return nullptr;
  for (auto own = all.begin(); own != all.end(); ++own) {
    if (const auto other = std::find(own + 1, all.end(), *own); other != all.end()) {
      throw Error("ranks " + std::to_string(own - all.begin()) + " and " + std::to_string(other - all.begin()) +
                  " have the same GPU; start one rank for each GPU, with --device cuda and no number");
    }
  }
  static GpuAllReduce all_reduce;
  if (all_reduce) return &all_reduce;
  void* join = module_symbol("nccl", "heed_join_gpus_1", "several GPUs need NCCL; install it, and build heed again",
                             installed_module_folder());
  gpu->stream_handle();
  reinterpret_cast<decltype(&heed_join_gpus_1)>(join)(
      group.rank(), group.size(), [&](std::span<std::byte> bytes) { group.broadcast(bytes); }, all_reduce);
  return &all_reduce;
}

}  // namespace

struct Replicas::State {
  ThreadPool& pool;
  const ProcessGroup* group;  ///< null unless there are other ranks
  int first_worker = 0, workers = 0;
  /// For each thread, all its gradients end to end, so that ranks sum them in few messages.
  std::vector<Array<float>> gradients{};
  const GpuAllReduce* gpu_all_reduce = nullptr;
  /// Each parameter's node, with that of another thread.
  std::vector<std::pair<std::shared_ptr<Node>, std::shared_ptr<Node>>> copies{};

  void lay_out(const nn::Parameters<float>& parameters, const Leaves& leaves) {
    const Layout list = row_major(sizes_of(nn::Element(parameters.count())));
    const Array<float> all = gradients.emplace_back(Array<float>{large_zeros(list.elements() * sizeof(float)), list});
    float* next = all.address();
    for (const auto& [name, parameter] : raw(parameters)) {
      const Traced<float>& shared = parameter.leaf;
      const Array<float> flat{std::make_shared<Storage>(next, all.storage, all.storage->device()), shared.slot};
      next += shared.slot.elements();
      if (gradients.size() == 1) {
        if (shared.node->gradient) copy_into(flat, Array<float>{shared.node->gradient, shared.slot});
        shared.node->gradient = flat.storage;
      } else if (leaves.contains(name)) {
        leaves.at(name).node->gradient = flat.storage;
        copies.emplace_back(shared.node, leaves.at(name).node);
      }
    }
  }

  /// Moves the other threads' gradients into those of the first.
  void merge() const {
    std::vector<float*> others;
    for (const Array<float>& other : std::span(gradients).subspan(1)) others.push_back(other.address());
    if (!others.empty()) launch(MergeGradients{gradients[0].layout.elements(), gradients[0].address(), others});
  }

  void sum_over_ranks() const {
    if (gpu_all_reduce != nullptr) {
      return (*gpu_all_reduce)(gradients[0].address(), gradients[0].layout.elements(),
                               gpu_of(active_device)->stream_handle());
    }
    // MPI works on the memory of the host.
    const Array<float> staged = on_host(gradients[0]);
    group->all_reduce(std::span(staged.data(), staged.layout.elements()));
    if (staged.storage != gradients[0].storage) copy_into(gradients[0], staged);
  }
};

Replicas::Replicas(const Runtime& runtime, nn::Parameters<float>& parameters, const ProcessGroup* group,
                   const std::function<void(const nn::Scope<float>&)>& build)
    : state_(new State{pool_of(runtime), group != nullptr && group->size() > 1 ? group : nullptr}) {
  for (int thread = 0, count = 1; thread < count; ++thread) {
    ReplicaSource source(parameters, thread == 0);
    build(source);
    state_->lay_out(parameters, source.leaves);
    count = replica_count(parameters.count() + source.frozen, runtime.threads());
  }
  state_->workers = static_cast<int>(state_->gradients.size());
  if (state_->group == nullptr) return;
  const std::vector<int> threads = group->all_gather(state_->workers);
  state_->first_worker = std::accumulate(threads.begin(), threads.begin() + group->rank(), 0);
  state_->workers = std::accumulate(threads.begin(), threads.end(), 0);
  const std::vector<Index> counts = group->all_gather(parameters.count());
  if (std::ranges::count(counts, counts[0]) != group->size())
    throw ShapeError("DataParallel: the ranks have models of different sizes");
  state_->gpu_all_reduce = join_gpus(*group);
  broadcast(*group, parameters.state_dict());
}

void broadcast(const ProcessGroup& group, const StateDict& state) {
  if (group.size() == 1) return;
  for (const auto& [name, entry] : raw(state)) {
    std::vector<char> bytes(entry.bytes);
    entry.storage->read(entry.offset, bytes.data(), bytes.size());
    group.broadcast(std::span(bytes));
    entry.write(bytes.data());
  }
}

Replicas::~Replicas() = default;

int Replicas::workers() const { return state_->workers; }

Tensor<double> Replicas::run(const std::function<Tensor<double>(int, int)>& work) {
  for (const auto& [shared, copy] : state_->copies) copy->frozen = shared->frozen;
  State& state = *state_;
  // What earlier calls left is the same on all ranks, and must count once.
  if (state.first_worker > 0) state.gradients[0].fill(0);
  std::vector<Tensor<double>> losses(state.gradients.size());
  try {
    state.pool.run([&](int thread) {
      if (thread < std::ssize(state.gradients)) losses[thread] = work(thread, state.first_worker + thread);
    });
  } catch (...) {
    state.merge();  // so that `zero_grad` clears all
    throw;
  }
  state.merge();
  Tensor<double> total = std::accumulate(losses.begin() + 1, losses.end(), losses.front());
  if (state.group == nullptr) return total;
  const std::vector<double> by_rank = state.group->all_gather(total.item());
  state.sum_over_ranks();
  return Tensor<double>::full(std::accumulate(by_rank.begin(), by_rank.end(), 0.0));
}

}  // namespace heed::detail
