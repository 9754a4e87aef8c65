// The record of operations, and the backward pass over it.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>

#include <heed/backend/hash.hpp>
#include <heed/tensor/reduce.hpp>

namespace heed {
namespace detail {
/// Visible, so that a program and its shared libraries have one.
[[gnu::visibility("default")]] inline thread_local constinit bool recording = true;

/// Turns recording on or off for its lifetime.
class Recording {
 public:
  explicit Recording(bool on) : outer_(std::exchange(recording, on)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { recording = outer_; }

 private:
  bool outer_;
};

}  // namespace detail

/// While one lives, operations on this thread record nothing.
class NoGrad {
 public:
  NoGrad() : off_(false) {}

 private:
  detail::Recording off_;
};

namespace detail {

/// A leaf, or the result of one operation. Its gradient is laid out as `layout`, which is dense.
struct Node {
  explicit Node(const Layout& dense) : layout(dense) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Lets go of a long chain without recursing along it.
  virtual ~Node() {
    while (!inputs.empty()) {
      const std::shared_ptr<Node> input = std::move(inputs.back());
      inputs.pop_back();
      if (input.use_count() == 1) {
        for (std::shared_ptr<Node>& further : input->inputs) inputs.push_back(std::move(further));
        input->inputs.clear();
      }
    }
  }

  /// Passes the gradient on to the inputs, and is left without it.
  virtual void backward() {}
  bool leaf() const { return depth == 0; }

  Layout layout;
  std::shared_ptr<Storage> gradient;  ///< null stands for zero
  PoolVector<std::shared_ptr<Node>> inputs;
  Index depth = 0;  ///< greater than that of every input
  bool queued = false;
  bool frozen = false;  ///< a leaf that counts as a constant
};

/// Outside a template, since g++ 12 may otherwise never emit this constructor, and the program does not link.
inline std::shared_ptr<Node> no_node() { return {}; }

/// Where the gradient of a value goes: a view into that of a node. So a view of a variable records no operation.
template <class T>
struct Sink {
  Node* node = nullptr;
  Layout slot;

  explicit operator bool() const { return node != nullptr; }

  /// The gradient so far, to add to.
  Array<T> zeroed() const {
    if (!node->gradient) node->gradient = Array<T>::full(node->layout.sizes(), 0).storage;
    return {node->gradient, slot};
  }

  /// Like `zeroed`, but a kernel that can overwrite spares the zeroing: `accumulate` says whether it has to add.
  Array<T> open(bool& accumulate) const {
    accumulate = node->gradient || slot.repeats() || slot.elements() != node->layout.elements();
    if (!accumulate) node->gradient = Array<T>::uninitialised(node->layout.sizes()).storage;
    return zeroed();
  }

  [[gnu::noinline]] void add(const Array<T>& gradient) const {
    if (node == nullptr) return;
    bool accumulate = false;
    const Array<T> target = open(accumulate);
    if (!accumulate) return copy_into(target, gradient);
    if (!slot.repeats()) return update(function::Add(), target, gradient);
    Dims kept, order;
    for (int dim = 0; dim < slot.rank(); ++dim) {
      if (slot[dim].stride != 0) kept.push(dim), order.push(dim);
    }
    for (int dim = 0; dim < slot.rank(); ++dim) {
      if (slot[dim].stride == 0) order.push(dim);
    }
    update(function::Add(), permuted(target, kept), reduced(Sum(), permuted(gradient, order), kept.count));
  }

  /// The same for a new, dense array that nothing else holds. If it is the first and fits, it becomes the gradient.
  void take(const Array<T>& gradient) const {
    const bool fits = node != nullptr && !node->gradient && slot.offset == 0 &&
                      slot.elements() == node->layout.elements() && slot.same_strides(gradient.layout);
    if (!fits) return add(gradient);
    node->gradient = gradient.storage;
  }
};

/// The untyped variable. Without a node it is a constant.
template <class T>
struct Traced {
  using Element = T;
  Array<T> value;
  std::shared_ptr<Node> node = no_node();
  Layout slot{};

  static Traced leaf(Array<T> value) {
    const Layout dense = row_major(value.sizes());
    return {std::move(value), std::allocate_shared<Node>(PoolAllocator<Node>(), dense), dense};
  }

  bool tracked() const { return node && !node->frozen; }
  Sink<T> sink() const { return {tracked() ? node.get() : nullptr, slot}; }
  explicit operator bool() const { return static_cast<bool>(value); }
};

/// An array kept for the backward pass, which must find it as it was.
template <class T>
class Saved {
 public:
  Saved(const Array<T>& array) : array_(array) {
    if (!array_) return;
    version_ = array_.storage->version;
    summed_ = array_.storage->exposed;
    if (summed_) {
      checksum_ = checksum();
    } else {
      Index end = array_.layout.offset + 1;
      for (const Dim dim : array_.layout) end += (dim.size - 1) * dim.stride;
      if (array_.layout.elements() > 0) array_.storage->note_saved(end * sizeof(T));
    }
  }

  const Array<T>& operator*() const {
    if (array_ && (array_.storage->version != version_ ||
                   (summed_ ? checksum() != checksum_ : array_.storage->changed_since_exposed()))) {
      throw Error(
          "backward: a tensor was changed after the forward pass used it; change a clone(), or run backward first");
    }
    return array_;
  }

 private:
  std::uint64_t checksum() const {
    std::uint64_t sum = 0;
    const Loop<1> loop({&array_.layout});
    loop.outer(0, [&](const auto& at) {
      sum = random_bits(sum, std::bit_cast<std::uint64_t>(static_cast<double>(array_.base()[at[0]])));
    });
    return sum;
  }

  Array<T> array_;
  std::uint64_t version_ = 0, checksum_ = 0;
  bool summed_ = false;
};

template <class T, class Backward>
struct Step final : Node {
  Step(const Layout& dense, Backward&& function) : Node(dense), pass_on(std::move(function)) {}
  void backward() override { pass_on(Array<T>{std::move(gradient), layout}); }
  Backward pass_on;
};

template <class T>
bool needs_gradient(std::span<const Traced<T>* const> inputs) {
  return recording &&
         std::any_of(inputs.begin(), inputs.end(), [](const Traced<T>* input) { return input->tracked(); });
}

/// Makes `value`, which is new and dense, the result of an operation. `make_backward()` is called only if a gradient is
/// needed, and returns a function that takes the result's gradient, laid out like `value`, and adds to the inputs'
/// sinks.
template <class T, class Input, class MakeBackward>
Traced<T> record(Array<T> value, std::span<const Traced<Input>* const> inputs, const MakeBackward& make_backward) {
  if (!needs_gradient(inputs)) return {std::move(value)};
  using Recorded = Step<T, decltype(make_backward())>;
  std::shared_ptr<Node> node = std::allocate_shared<Recorded>(PoolAllocator<Recorded>(), value.layout, make_backward());
  node->inputs.reserve(inputs.size());
  for (const Traced<Input>* input : inputs) {
    if (!input->tracked()) continue;
    node->inputs.push_back(input->node);
    node->depth = std::max(node->depth, input->node->depth + 1);
  }
  const Layout slot = value.layout;
  return {std::move(value), std::move(node), slot};
}

template <class T, class MakeBackward>
Traced<T> record(Array<T> value, std::initializer_list<const Traced<T>*> inputs, const MakeBackward& make_backward) {
  return record(std::move(value), std::span(inputs.begin(), inputs.size()), make_backward);
}

/// Carries the gradients that `roots` hold back to the leaves. Other nodes are left without one, so it can run again.
inline void backpropagate(std::initializer_list<Node*> roots) {
  struct Queue : PoolVector<Node*> {
    ~Queue() {
      for (Node* abandoned : *this) {
        abandoned->gradient = nullptr;
        abandoned->queued = false;
      }
    }
  } queue;
  const auto shallower = [](const Node* a, const Node* b) { return a->depth < b->depth; };
  const auto enqueue = [&](Node* node) {
    if (node == nullptr || node->leaf() || std::exchange(node->queued, true)) return;
    queue.push_back(node);
    std::push_heap(queue.begin(), queue.end(), shallower);
  };
  const NoGrad no_grad;
  for (Node* root : roots) enqueue(root);
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), shallower);
    Node& node = *queue.back();
    queue.pop_back();
    node.queued = false;
    for (const auto& input : node.inputs) enqueue(input.get());
    if (node.gradient) node.backward();
  }
}

}  // namespace detail
}  // namespace heed
