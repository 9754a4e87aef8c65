// A copy of a model for each thread, over one set of parameters.
#pragma once

#include <heed/nn/parameters.hpp>
#include <heed/runtime.hpp>
#include <heed/train/process_group.hpp>

namespace heed {
namespace detail {

/// Each copy of a model has a whole gradient, so a large one has a single copy, and the threads share each operation.
/// A device other than the CPU has one queue for all threads, and so one copy too.
inline int replica_count(Index parameters, int threads) {
  return parameters > 100'000'000 || memory_of(active_device) != nullptr ? 1 : threads;
}

/// The untyped half of DataParallel.
class Replicas {
 public:
  /// Calls `build` once for each copy.
  Replicas(const Runtime& runtime, nn::Parameters<float>& parameters, const ProcessGroup* group,
           const std::function<void(const nn::Scope<float>&)>& build);
  ~Replicas();

  /// Calls `work(thread, worker)` on each thread, and sums the results and the gradients.
  Tensor<double> run(const std::function<Tensor<double>(int, int)>& work);
  int workers() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Overwrites the other ranks' tensors with those of rank 0.
void broadcast(const ProcessGroup& group, const StateDict& state);

}  // namespace detail

/// Runs whole micro-batches on each thread of each rank, which are called workers, so no operation waits for another
/// thread. Gradients are summed in a fixed order: the same number of workers gives the same bytes. A model of
/// over 100 million parameters, frozen ones included, has one worker in each rank, whose operations all its threads
/// share.
template <class Model>
class DataParallel {
 public:
  /// `build(scope)` returns the model, and is called once for each worker. It makes the parameters that `parameters`
  /// lacks, and shares those that it has. With a `group`, all ranks start from the values of rank 0. The runtime and
  /// the group must outlive this.
  template <class Build>
  DataParallel(const Runtime& runtime, nn::Parameters<float>& parameters, const Build& build,
               const ProcessGroup* group = nullptr)
      : replicas_(runtime, parameters, group,
                  [&](const nn::Scope<float>& scope) { models_.emplace_back(new Model(build(scope))); }) {}

  /// The calling thread's copy, to evaluate with.
  const Model& model() const { return *models_.front(); }
  int workers() const { return replicas_.workers(); }

  /// Calls `loss(model, i)` for each `i` below `micro_batches`; each worker takes a run of neighbours. It returns a Var
  /// without axes, or runs its own backward pass and returns a number or a `Tensor<double>`. Returns the sum of those,
  /// and adds the sum of their gradients to the parameters', on every rank.
  template <class Loss>
  Tensor<double> backward(OnDevice, Index micro_batches, const Loss& loss) {
    return backward_by_worker(on_device, [&](const Model& model, int worker) {
      Tensor<double> total;
      for (Index i = micro_batches * worker / workers(); i < micro_batches * (worker + 1) / workers(); ++i) {
        total = total + finished(loss(model, i));
      }
      return total;
    });
  }
  template <class Loss>
  double backward(Index micro_batches, const Loss& loss) {
    return backward(on_device, micro_batches, loss).item();
  }

  /// The same for a caller who shares out the work: `loss(model, worker)` is called once by each worker.
  template <class Loss>
  Tensor<double> backward_by_worker(OnDevice, const Loss& loss) {
    return replicas_.run([&](int thread, int worker) { return finished(loss(*models_[thread], worker)); });
  }
  template <class Loss>
  double backward_by_worker(const Loss& loss) {
    return backward_by_worker(on_device, loss).item();
  }

 private:
  static Tensor<double> finished(double loss) { return Tensor<double>::full(loss); }
  static Tensor<double> finished(const Tensor<double>& loss) { return loss; }
  static Tensor<double> finished(const Var<float>& loss) {
    loss.backward();
    return cast<double>(loss.value());
  }

  std::vector<std::unique_ptr<const Model>> models_;
  detail::Replicas replicas_;
};

template <class Build, class... Group>
DataParallel(const Runtime&, nn::Parameters<float>&, const Build&, Group...)
    -> DataParallel<std::invoke_result_t<Build, nn::Scope<float>>>;

}  // namespace heed
