// Trading arithmetic for memory: a block that keeps nothing for the backward pass, and runs again in it.
#pragma once

#include <functional>
#include <numeric>
#include <unordered_set>

#include <heed/autograd/structural.hpp>

namespace heed {
namespace detail {

template <class T>
struct RecomputeVjp {
  std::function<Traced<T>()> run;
  Saved<T> output;

  Traced<T> repeated() const {
    const Recording on(true);
    Traced<T> y = run();
    const Tensor<bool> differs(Trusted(),
                               reduced(Any(), mapped(function::NotEqual(), finite(y.value), finite(*output)), 0));
    if (differs.item())
      throw Error(
          "recompute: the function gave another result the second time; capture a Dropout or Generator by value");
    return y;
  }

  /// The inputs are queued by now, so this inner pass stops at them.
  void operator()(const Array<T>& dy) const {
    const Traced<T> y = repeated();
    y.sink().add(dy);
    backpropagate({y.node.get()});
  }

 private:
  static Array<T> finite(const Array<T>& x) {
    return chosen(mapped(function::IsFinite(), x), x, everywhere<T>(0, x.sizes()));
  }
};

template <class X>
Node* node_of([[maybe_unused]] const X& x) {
  if constexpr (Variable<X>) return raw(x).node.get();
  return nullptr;
}

/// Lets go of `result`, and gives the nodes that its record used and that live on: arguments, parameters and whatever
/// else the function captured. The search does not go past the `arguments`.
inline std::vector<std::shared_ptr<Node>> release(std::shared_ptr<Node> result, std::unordered_set<Node*> arguments) {
  std::vector<std::pair<std::weak_ptr<Node>, std::weak_ptr<Node>>> uses{{{}, result}};
  std::unordered_set<Node*> seen = std::move(arguments), found;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const std::shared_ptr<Node> node = uses[i].second.lock();
    if (!seen.insert(node.get()).second) continue;
    for (const auto& input : node->inputs) uses.emplace_back(node, input);
  }
  result.reset();
  std::vector<std::shared_ptr<Node>> inputs;
  for (const auto& [user, used] : uses) {
    if (const auto node = used.lock(); node && user.expired() && found.insert(node.get()).second)
      inputs.push_back(node);
  }
  return inputs;
}

template <class T>
Traced<T> recomputed(const std::function<Traced<T>()>& run, std::initializer_list<Node*> arguments) {
  Traced<T> y = run();
  if (!y.tracked()) return y;
  const Array<T> value = copied(y.value);
  std::vector<Traced<T>> used;
  for (const auto& node : release(std::move(y.node), arguments)) used.push_back({{}, node});
  std::vector<const Traced<T>*> inputs(used.size());
  std::iota(inputs.begin(), inputs.end(), used.data());
  return record(value, std::span<const Traced<T>* const>(inputs), [&] { return RecomputeVjp<T>{run, value}; });
}

/// A pointer to `recomputed`, so that only a program that asks for recomputation compiles it.
template <class T>
using Recompute = Traced<T> (*)(const std::function<Traced<T>()>&, std::initializer_list<Node*>);

}  // namespace detail

/// `function(x...)`, a Var, without the memory for what lies between: the backward pass calls it again. Each call is
/// made on a fresh copy of `function`, so a Dropout that it holds by value draws the same masks. What it holds by
/// reference must last until then.
template <class Function, AnyTensor... X>
auto recompute(const Function& function, const X&... x) {
  using namespace detail;
  using Y = std::remove_cvref_t<std::invoke_result_t<Function&, const X&...>>;
  using T = typename Y::value_type;
  const auto run = [function, x...] { return operand<Traced<T>>(Function(function)(x...)); };
  return wrap_like<Y>(recomputed<T>(run, {node_of(x)...}));
}

}  // namespace heed
