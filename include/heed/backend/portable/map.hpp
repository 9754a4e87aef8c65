// The portable kernel of elementwise functions: on vectors where the function has a strip, and else a plain loop.
#pragma once

#include <optional>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable/copy.hpp>
#include <heed/backend/portable/vectors.hpp>

namespace heed::detail {

using MapKernel = void (*)(const MapRun&);

/// The result and the inputs of a `Map` on floats and bools, in that order.
struct MapOperands {
  MapKernel kernel = nullptr;
  int count = 0;
  char* bases[4]{};
  Index bytes[4]{};  ///< of an element

  /// One run of level 0, in which the result has a stride of 1 and each input one of 0 or 1.
  [[gnu::noinline]] void run(const Loop<4>::Level& level, const Loop<4>::Offsets& at) const {
    alignas(64) char blocks[4][vector_block * sizeof(float)];
    char* y = bases[0] + at[0] * bytes[0];
    MapRun whole{level.size - level.size % vector_block, y};
    for (int i = 1; i < count; ++i) {
      const char* x = bases[i] + at[i] * bytes[i];
      whole.steps[i - 1] = level.strides[i];
      whole.x[i - 1] = level.strides[i] == 1 ? x : repeated(x, bytes[i], blocks[i]);
    }
    if (whole.count > 0) kernel(whole);
    const Index left = level.size - whole.count;
    if (left == 0) return;

    MapRun rest{vector_block, blocks[0], {blocks[1], blocks[2], blocks[3]}, {1, 1, 1}};
    for (int i = 1; i < count; ++i) {
      if (level.strides[i] == 0) continue;
      const char* x = bases[i] + (at[i] + whole.count) * bytes[i];
      copy_bytes(repeated(x, bytes[i], blocks[i]), x, left * bytes[i]);
    }
    kernel(rest);
    copy_bytes(y + whole.count * bytes[0], blocks[0], left * bytes[0]);
  }

  /// Fills a block with a float or a bool.
  static char* repeated(const char* element, Index size, char* block) {
    if (size == 1) return static_cast<char*>(std::memset(block, *element, vector_block));
    for (Index i = 0; i < vector_block; ++i) std::memcpy(block + i * sizeof(float), element, sizeof(float));
    return block;
  }
};

/// Whether a kernel can read an input where it lies. Runs that are shorter than a block are not worth a call each.
inline bool suits_kernel(const Loop<4>& loop, int input) {
  const Index stride = loop.levels[0].strides[input];
  if (loop.levels[0].size >= vector_block) return stride == 0 || stride == 1;
  for (const Loop<4>::Level& level : loop.levels) {
    if (level.strides[input] != (stride == 0 ? 0 : level.strides[0])) return false;
  }
  return true;
}

inline void copy_floats_or_bools(const ArrayRef& y, const ArrayRef& x) {
  y.type.bytes == 1 ? copy_on_host<bool>({y, x}) : copy_on_host<float>({y, x});
}

/// Operands whose strides the kernel cannot take go through dense copies.
[[gnu::noinline]] inline void map_in_loop(MapOperands operands, const Map& job) {
  std::array<const Layout*, 4> layouts{job.y.layout, job.y.layout, job.y.layout, job.y.layout};
  for (int i = 0; i < job.inputs; ++i) layouts[i + 1] = job.x[i].layout;
  Loop<4> loop(layouts);
  std::optional<Layout> dense;
  std::optional<Scratch<char>> copies[4];
  const auto redirect = [&](int i, ElementType type) {
    if (!dense) dense = dense_like(*job.y.layout);
    operands.bases[i] = copies[i].emplace(dense->elements() * type.bytes).data();
    layouts[i] = &*dense;
    return ArrayRef{operands.bases[i], layouts[i], type};
  };
  bool long_runs = loop.levels[0].strides[0] == 1 && loop.levels[0].size >= vector_block;
  for (int i = 0; i < job.inputs; ++i) long_runs = long_runs && suits_kernel(loop, i + 1);
  if (!long_runs && !job.y.layout->gapless()) {
    redirect(0, job.y.type);
    loop = Loop<4>(layouts);
  }
  for (int i = 0; i < job.inputs; ++i) {
    if (!suits_kernel(loop, i + 1)) copy_floats_or_bools(redirect(i + 1, job.x[i].type), job.x[i]);
  }
  if (copies[1] || copies[2] || copies[3]) loop = Loop<4>(layouts);
  loop.in_shares(
      [&](const Loop<4>& share) { share.outer(1, [&](const auto& at) { operands.run(share.levels[0], at); }); });
  if (copies[0]) copy_floats_or_bools(job.y, {operands.bases[0], layouts[0], job.y.type});
}

[[gnu::noinline]] inline void map_in_strips(MapKernel kernel, const Map& job) {
  const Layout& y = *job.y.layout;
  MapOperands operands{kernel, 1 + job.inputs, {job.y.as<char>()}, {job.y.type.bytes}};
  // A small job whose inputs lie like the result, or are one number, is one run and needs no loop.
  Loop<4>::Level whole{y.elements(), {1}};
  Loop<4>::Offsets start{y.offset};
  if (whole.size == 0) return;
  bool one_run = whole.size < least_share && y.gapless();
  for (int i = 0; i < job.inputs; ++i) {
    const Layout& x = *job.x[i].layout;
    operands.bases[i + 1] = job.x[i].as<char>();
    operands.bytes[i + 1] = job.x[i].type.bytes;
    whole.strides[i + 1] = std::any_of(x.begin(), x.end(), [](Dim dim) { return dim.stride != 0; });
    start[i + 1] = x.offset;
    one_run = one_run && (whole.strides[i + 1] == 0 || y.same_strides(x));
  }
  one_run ? operands.run(whole, start) : map_in_loop(operands, job);
}

/// The kernel of one of `function::Vectorised`.
template <class Strips, class Function>
void map_strip(const MapRun& run) {
  const auto with_inputs = [&]<class... T>(T... x) {
    Strips::run(MapStrip<Function, decltype(Function()(x...)), T...>{run});
  };
  if constexpr (std::is_same_v<Function, function::Choose>) {
    with_inputs(false, 0.0F, 0.0F);
  } else if constexpr (std::is_invocable_v<Function, float>) {
    with_inputs(0.0F);
  } else if constexpr (std::is_invocable_v<Function, float, float>) {
    with_inputs(0.0F, 0.0F);
  } else {
    with_inputs(0.0F, 0.0F, 0.0F);
  }
}

/// Whether `map_strip` does a job with this opcode, whose last input has this type.
constexpr bool has_strip(int opcode, ElementType input) {
  return opcode != no_opcode && opcode < function::Vectorised::count && input == element_type<float>;
}

template <class Function, class Result, class... T>
void map_on_host(const Map& job) {
  const auto apply = [&]<std::size_t... I>(const auto& function, std::index_sequence<I...>) {
    for_each_element<Result, const T...>([&function](Result& y, T... x) { y = function(x...); }, job.y, job.x[I]...);
  };
  if constexpr ((has_strip(function::opcode<Function>, element_type<T>) || ...)) {
    map_in_strips(map_strip<PortableStrips, Function>, job);
  } else if constexpr (function::opcode<Function> == no_opcode) {
    apply(*static_cast<const Function*>(job.closure), std::index_sequence_for<T...>());
  } else {
    apply(Function(), std::index_sequence_for<T...>());
  }
}

}  // namespace heed::detail
