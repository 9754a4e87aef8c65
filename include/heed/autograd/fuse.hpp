// Elementwise operations as one pass over memory, and their gradient as another.
#pragma once

#include <functional>

#include <heed/autograd/elementwise.hpp>
#include <heed/backend/portable/chain.hpp>

namespace heed {
namespace detail {

/// What a fused function gets in place of a tensor. It takes the elementwise operations alone, and notes them down.
template <class T>
struct ChainValue {
  using value_type = T;
  static constexpr bool maps_elements = true;
  Chain* chain;
  int number;

  template <class Function, class... X>
  static auto map_elements(const Function& function, const X&... x) {
    using namespace function;
    constexpr bool on_bools = among<Function, And, Or, Not>, chooses = among<Function, Choose>;
    if constexpr ((AnyTensor<X> || ...)) {
      static_cast<void>(sizeof(fuse_captured_a_tensor<X...>));
      return ChainValue<float>();
    } else {
      Chain* chain = nullptr;
      (note_chain(chain, x), ...);
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        using Result = decltype(function(std::conditional_t<true, float, X>()...));
        return ChainValue<Result>{chain,
                                  chain->apply(function, value_as < on_bools || (chooses && I == 0) > (*chain, x)...)};
      }(std::index_sequence_for<X...>());
    }
  }

 private:
  template <class X>
  static void note_chain(Chain*& chain, [[maybe_unused]] const X& x) {
    if constexpr (!Scalar<X>) chain = x.chain;
  }

  template <bool Bool, class X>
  static int value_as(Chain& chain, const X& x) {
    if constexpr (Scalar<X>) {
      return value_as<Bool>(chain, ChainValue<float>{&chain, chain.number(static_cast<float>(x))});
    } else if constexpr (Bool == std::is_same_v<typename X::value_type, bool>) {
      return x.number;
    } else if constexpr (Bool) {
      return chain.apply(function::NotEqual(), x.number, chain.number(0));
    } else {
      return chain.apply(function::Choose(), x.number, chain.number(1), chain.number(0));
    }
  }
};

template <class T>
struct FusedVjp {
  std::function<void(const Array<T>&)> backward;
  std::function<Traced<T>()> unfused;

  void operator()(const Array<T>& dy) const { backward(dy); }
};

/// Runs the chain once more, with its backward pass appended.
inline void backward_of_chain(Chain chain, int result, const std::vector<Saved<float>>& saved,
                              const std::vector<Sink<float>>& sinks, const Array<float>& dy) {
  const std::vector<int> gradients = chain.differentiate(result);
  std::vector<ArrayRef> inputs;
  std::vector<Chain::Output> outputs;
  std::vector<Array<float>> apart(sinks.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    inputs.push_back((*saved[i]).ref());
    if (!sinks[i] || gradients[i] < 0) continue;
    Chain::Output& output = outputs.emplace_back(Chain::Output{gradients[i]});
    const bool is_whole = sinks[i].slot.row_major() && sinks[i].slot.elements() == sinks[i].node->layout.elements();
    if (!is_whole) apart[i] = Array<float>::uninitialised(dy.sizes());
    output.to = (is_whole ? sinks[i].open(output.accumulate) : apart[i]).address();
  }
  inputs.push_back(dy.ref());
  chain.run(inputs, outputs);
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    if (apart[i]) sinks[i].take(apart[i]);
  }
}

/// The dimensions from the greatest stride to the least.
inline Dims memory_order(const Layout& layout) {
  Dims order;
  while (order.count < layout.rank()) order.push(order.count);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return layout[a].stride > layout[b].stride; });
  return order;
}

/// The chain's first values are its inputs, which have the same sizes.
template <class Raw, std::size_t N>
Raw run_chain(const Chain& chain, int result, const std::array<Raw, N>& x, [[maybe_unused]] const auto& unfused) {
  std::array<ArrayRef, N> inputs;
  for (std::size_t i = 0; i < N; ++i) inputs[i] = value_of(x[i]).ref();
  auto y = Array<float>::uninitialised(value_of(x[0]).sizes());
  chain.run(inputs, std::array{Chain::Output{result, y.address()}});
  if constexpr (std::is_same_v<Raw, Array<float>>) {
    return y;
  } else {
    std::array<const Raw*, N> all;
    for (std::size_t i = 0; i < N; ++i) all[i] = &x[i];
    return record(y, std::span<const Raw* const>(all), [&] {
      std::vector<Saved<float>> saved;
      std::vector<Sink<float>> sinks;
      for (const Raw& each : x) {
        saved.emplace_back(each.value);
        sinks.push_back(each.sink());
      }
      return FusedVjp<float>{std::bind_front(backward_of_chain, chain, result, saved, sinks), [saved, unfused] {
                               for (const auto& each : saved) static_cast<void>(*each);
                               return unfused();
                             }};
    });
  }
}

}  // namespace detail

/// `function(x...)` in one pass over memory, and its gradient in one more, with nothing kept between the operations.
/// `function` is generic, and may use the elementwise operations alone. The tensors line up by name. On doubles, and
/// off the CPU, the operations run one by one.
template <class Function, AnyTensor... X>
auto fuse(const Function& function, const X&... x) {
  using namespace detail;
  using T = std::common_type_t<CommonElement<X...>, float>;
  using Raw = typename CommonRaw<T, X...>::type;
  using Check = Broadcast<X...>;
  if constexpr (fails<Check>) {
    return refuse<Placeholder<Raw>>(sizeof(Diagnostic<Check>));
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      const Sizes sizes = common_sizes<sizeof...(X)>("fuse", Check::plan, {&value_of(raw(x)).layout...});
      const std::array inputs{stretched(operand<Raw>(x), Check::plan.dims[I], sizes)...};
      const auto unfused = [function, inputs] { return operand<Raw>(function(wrap<Check>(inputs[I])...)); };
      Chain chain;
      const std::array values{ChainValue<float>{&chain, (static_cast<void>(I), chain.input())}...};
      [[maybe_unused]] const auto result = function(values[I]...);
      static_assert(std::is_same_v<decltype(result), const ChainValue<float>>,
                    "heed: a fused function gives one value of numbers; turn a condition into one with where");
      if constexpr (std::is_same_v<T, float>) {
        const Dims order = memory_order(result_layout({&value_of(inputs[I]).layout...}));
        const auto in_order = [unfused, order] { return permuted(unfused(), order); };
        if (memory_of(active_device) == nullptr) {
          const Raw y = run_chain(chain, result.number, std::array{permuted(inputs[I], order)...}, in_order);
          return wrap<Check>(permuted(y, inverse(order)));
        }
      }
      return wrap<Check>(unfused());
    }(std::index_sequence_for<X...>());
  }
}

}  // namespace heed
