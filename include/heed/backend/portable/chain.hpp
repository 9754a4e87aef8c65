// A chain of elementwise functions that runs block by block, so that what lies between them stays in the cache.
#pragma once

#include <vector>

#include <heed/backend/portable/map.hpp>

namespace heed::detail {

struct ChainStrips {
  template <class Function, class Result, class... Inputs>
  static void run(const MapStrip<Function, Result, Inputs...>& strip) {
    PortableStrips::run(ChainStrip<Function, Result, Inputs...>{strip});
  }
};

/// Numbered values, each of which is an input, a number, or a function of earlier ones. They are floats or bools.
class Chain {
 public:
  /// Where a value goes: a row-major array of the inputs' sizes.
  struct Output {
    int value = 0;
    float* to = nullptr;
    bool accumulate = false;
  };

  int input() { return push({.input = inputs_++}); }
  int number(float value) { return push({.number = value}); }

  template <class Function, class... Values>
  int apply(Function, Values... x) {
    if constexpr (function::opcode<Function> < function::Vectorised::count) {
      return push({map_strip<ChainStrips, Function>, {x...}, pass_on<Function>});
    } else {
      return push({logical_strip<Function>, {x...}});
    }
  }

  /// Appends the backward pass of `result`, whose own gradient is a further input. Gives the value that is the gradient
  /// of each earlier one, or -1 where that is zero.
  std::vector<int> differentiate(int result) {
    gradients_.assign(values_.size(), -1);
    gradients_[result] = input();
    for (int value = result; value >= 0; --value) {
      if (gradients_[value] >= 0 && values_[value].pass_on) values_[value].pass_on(*this, value);
    }
    return gradients_;
  }

  /// The inputs have the same sizes, and any strides.
  void run(std::span<const ArrayRef> inputs, std::span<const Output> outputs) const {
    const std::vector<int> steps = steps_for(outputs);
    in_ranges(inputs[0].layout->elements(), 1, block, [&](Index first, Index count) {
      const Scratch<float> room(values_.size() * block);
      std::vector<const float*> places(values_.size()), streams(inputs.size());
      std::vector<float*> targets(values_.size());
      for (std::size_t value = 0; value < values_.size(); ++value)
        places[value] = std::fill_n(room.data() + value * block, block, values_[value].number) - block;
      for (std::size_t i = 0; i < inputs.size(); ++i)
        streams[i] = inputs[i].layout->row_major() ? inputs[i].first<const float>() : nullptr;
      for (const Output& output : outputs) {
        if (!output.accumulate && values_[output.value].kernel) targets[output.value] = output.to;
      }
      // Each function fetches ahead in one of the arrays, so that waiting for memory overlaps with arithmetic.
      std::vector<const float*> arrays(streams.rbegin(), streams.rend()), later(values_.size());
      for (const Output& output : outputs) arrays.insert(arrays.begin(), output.to);
      for (const int value : steps) {
        if (!values_[value].kernel || arrays.empty()) continue;
        later[value] = arrays.back();
        arrays.pop_back();
      }
      for (Index at = first; at < first + count; at += block) {
        const Index size = std::min(block, first + count - at);
        for (const int value : steps) {
          const Value& step = values_[value];
          float* own = size == block && targets[value] ? targets[value] + at : room.data() + value * block;
          if (step.kernel) {
            step.kernel({whole(size),
                         own,
                         {places[step.x[0]], places[step.x[1]], places[step.x[2]]},
                         {},
                         later[value] ? later[value] + at : own});
            places[value] = own;
          } else if (size == block && streams[step.input]) {
            places[value] = streams[step.input] + at;
          } else {
            places[value] = gather(inputs[step.input], at, size, own);
          }
        }
        for (const Output& output : outputs) {
          if (places[output.value] != output.to + at)
            store(places[output.value], size, output.to + at, output.accumulate);
        }
      }
    });
  }

 private:
  static constexpr Index block = 256;

  struct Value {
    MapKernel kernel = nullptr;
    std::array<int, 3> x{};
    void (*pass_on)(Chain&, int) = nullptr;
    int input = -1;
    float number = 0;
  };

  int push(const Value& value) {
    values_.push_back(value);
    return static_cast<int>(values_.size()) - 1;
  }

  /// The inputs and functions that the outputs depend on, in order.
  std::vector<int> steps_for(std::span<const Output> outputs) const {
    std::vector<bool> needed(values_.size());
    for (const Output& output : outputs) needed[output.value] = true;
    std::vector<int> steps;
    for (int value = static_cast<int>(values_.size()) - 1; value >= 0; --value) {
      const Value& step = values_[value];
      if (!needed[value] || (!step.kernel && step.input < 0)) continue;
      steps.push_back(value);
      for (const int from : step.x) needed[from] = needed[from] || step.kernel;
    }
    return {steps.rbegin(), steps.rend()};
  }

  void add_gradient(int value, int gradient) {
    gradients_[value] = gradients_[value] < 0 ? gradient : step<function::Add>(gradients_[value], gradient);
  }

  /// As `apply`, for a step that is not differentiated in its turn.
  template <class Function, class... Values>
  int step(Values... x) {
    return push({map_strip<ChainStrips, Function>, {x...}});
  }

  template <class Function>
  static void pass_on(Chain& chain, int y) {
    using namespace function;
    [[maybe_unused]] const auto [a, b, c] = chain.values_[y].x;
    [[maybe_unused]] const int g = chain.gradients_[y];
    if constexpr (std::is_same_v<Function, Choose>) {
      chain.add_gradient(b, chain.step<Choose>(a, g, chain.number(0)));
      chain.add_gradient(c, chain.step<Choose>(a, chain.number(0), g));
    } else if constexpr (std::is_same_v<Function, Add> || std::is_same_v<Function, Subtract>) {
      chain.add_gradient(a, g);
      chain.add_gradient(b, std::is_same_v<Function, Add> ? g : chain.step<Negate>(g));
    } else if constexpr (opcode<Gradient<Function>> != no_opcode) {
      chain.add_gradient(a, chain.step<Gradient<Function>>(g, a, y));
    } else if constexpr (opcode<LeftGradient<Function>> != no_opcode) {
      chain.add_gradient(a, chain.step<LeftGradient<Function>>(g, a, b));
      chain.add_gradient(b, chain.step<RightGradient<Function>>(g, a, b));
    }
  }

  template <class Function>
  static void logical_strip(const MapRun& run) {
    const auto *a = static_cast<const bool*>(run.x[0]), *b = static_cast<const bool*>(run.x[1]);
    for (Index i = 0; i < run.count; ++i) {
      if constexpr (std::is_same_v<Function, function::Not>) {
        static_cast<bool*>(run.y)[i] = !a[i];
      } else {
        static_cast<bool*>(run.y)[i] = Function()(a[i], b[i]);
      }
    }
  }

  static Index whole(Index size) { return (size + vector_block - 1) / vector_block * vector_block; }

  /// The elements from `at` on, in row-major order: where they lie, or else copied to `room`.
  static const float* gather(const ArrayRef& x, Index at, Index size, float* room) {
    const Layout& layout = *x.layout;
    const Dim last = layout.row_major() ? Dim{layout.elements(), 1} : layout[layout.rank() - 1];
    for (Index done = 0; done < size;) {
      const Index column = (at + done) % last.size, count = std::min(size - done, last.size - column);
      const float* from = x.first<const float>() + column * last.stride;
      for (Index dim = layout.rank() - 2, row = (at + done) / last.size; row > 0; row /= layout[dim--].size)
        from += row % layout[dim].size * layout[dim].stride;
      if (last.stride == 1 && count == whole(size)) return from;
      copy_line(room + done, Index{1}, from, last.stride, count);
      done += count;
    }
    return room;
  }

  static void store(const float* from, Index size, float* to, bool accumulate) {
    if (!accumulate) return void(std::copy_n(from, size, to));
    const Index most = size - size % vector_block;
    map_strip<PortableStrips, function::Add>({most, to, {to, from}, {1, 1}});
    for (Index i = most; i < size; ++i) to[i] += from[i];
  }

  std::vector<Value> values_;
  std::vector<int> gradients_;
  int inputs_ = 0;
};

}  // namespace heed::detail
