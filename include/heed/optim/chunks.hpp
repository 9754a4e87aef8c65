// Parameters cut into chunks, for work on several threads.
#pragma once

#include <heed/backend/portable_rows.hpp>
#include <heed/nn/parameters.hpp>

namespace heed::detail {

/// A stretch of one parameter.
struct Chunk {
  std::size_t parameter = 0;
  Index first = 0, count = 0;

  template <class T>
  T* of(const Array<T>& whole) const {
    return whole.data() + first;
  }
  template <class T>
  auto xt(const Array<T>& whole) const {
    return xt_row(of(whole), count);
  }
};

using ParameterFilter = std::function<bool(const nn::ParameterInfo&)>;

/// An array for each parameter.
template <class T>
using PerParameter = std::vector<Array<T>>;

/// The parameters that there are when this is made. The chunks are the same for any number of threads, and so is the
/// order of every sum over them.
template <class T>
class ChunkedParameters {
 public:
  /// With `selects`, just those that it accepts, which may be none.
  ChunkedParameters(std::string_view user, const nn::Parameters<T>& parameters, const ParameterFilter& selects = {}) {
    constexpr Index most = 16 * 1024;
    for (const auto& [name, parameter] : raw(parameters)) {
      if (selects && !selects(parameter.info)) continue;
      const Index count = parameter.leaf.slot.elements();
      for (Index at = 0; at < count; at += most) chunks_.push_back({all_.size(), at, std::min(most, count - at)});
      all_.push_back(parameter);
    }
    if (raw(parameters).empty())
      throw UsageError(std::string(user) + ": there are no parameters; build the model first");
  }

  const std::vector<Parameter<T>>& all() const { return all_; }
  std::size_t chunks() const { return chunks_.size(); }

  /// To read, or to write: a backward pass that saved them will refuse to run.
  PerParameter<T> values(bool written) const {
    return each([&](const Traced<T>& leaf) { return leaf.value.storage->version += written, leaf.value; });
  }
  PerParameter<T> gradients() const {
    return each([](const Traced<T>& leaf) { return leaf.sink().zeroed(); });
  }
  PerParameter<T> zeros() const {
    return each([](const Traced<T>& leaf) { return Array<T>::persistent(leaf.value.sizes()); });
  }

  /// `arrays` under the names of the parameters, and with their axes.
  StateDict named(const PerParameter<T>& arrays) const {
    StateDict state;
    for (std::size_t i = 0; i < arrays.size(); ++i) state.add(all_[i].info.name, {arrays[i], *all_[i].axes});
    return state;
  }

  /// Calls `work(chunk, number)` for each; a thread takes a run of neighbours.
  template <class Work>
  void for_each(const Work& work) const {
    constexpr Index run = 16;
    const Index count = std::ssize(chunks_);
    parallel_for((count + run - 1) / run, [&](Index index) {
      for (Index i = index * run; i < std::min(count, (index + 1) * run); ++i) work(chunks_[i], i);
    });
  }

 private:
  PerParameter<T> each(const auto& function) const {
    PerParameter<T> arrays;
    arrays.reserve(all_.size());
    for (const Parameter<T>& parameter : all_) arrays.push_back(function(parameter.leaf));
    return arrays;
  }

  std::vector<Parameter<T>> all_;
  std::vector<Chunk> chunks_;
};

/// A count that is saved and loaded with the rest of a state.
class StepCounter {
 public:
  Index value() const { return count_.item(); }
  Index next() { return count_.fill(value() + 1).item(); }
  const Tensor<Index>& tensor() const { return count_; }

 private:
  Tensor<Index> count_ = Tensor<Index>::full(0);
};

}  // namespace heed::detail
