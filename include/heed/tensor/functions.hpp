// Applying a function to the elements of arrays: by its kernel if it has one, and else by a plain loop.
#pragma once

#include <heed/backend/portable_vectors.hpp>
#include <heed/tensor/copy.hpp>

namespace heed::detail {

template <class Job>
inline constexpr bool has_kernel = std::is_base_of_v<Slot<Job>, KernelTable>;

/// The result and the inputs of a `Map`, in that order.
struct MapOperands {
  void (*kernel)(const MapRun&) = nullptr;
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

[[gnu::noinline]] inline void run_map(const MapOperands& operands, const Loop<4>& loop) {
  loop.in_shares(
      [&](const Loop<4>& share) { share.outer(1, [&](const auto& at) { operands.run(share.levels[0], at); }); });
}

/// Whether a kernel can read an input where it lies. Runs that are shorter than a block are not worth a call each.
inline bool suits_kernel(const Loop<4>& loop, int input) {
  const Index stride = loop.levels[0].strides[input];
  if (loop.levels[0].size >= vector_block) return stride == 0 || stride == 1;
  for (const Loop<4>::Level& level : loop.levels) {
    if (level.strides[input] != (stride == 0 ? 0 : level.strides[0])) return false;
  }
  return true;
}

/// `y` is dense, and may be one of the inputs.
template <class Result, class... T>
[[gnu::noinline]] void map_into(void (*kernel)(const MapRun&), const Array<Result>& y, const Array<T>&... x) {
  MapOperands operands{kernel,
                       1 + sizeof...(T),
                       {reinterpret_cast<char*>(y.base()), reinterpret_cast<char*>(x.base())...},
                       {sizeof(Result), sizeof(T)...}};
  // A small job whose inputs lie like the result, or are one number, is one run and needs no loop.
  const auto one_number = [](const Layout& layout) {
    return std::all_of(layout.begin(), layout.end(), [](Dim dim) { return dim.stride == 0; });
  };
  if (const Index size = y.layout.elements();
      size < least_share && ((y.layout.same_strides(x.layout) || one_number(x.layout)) && ...)) {
    if (size > 0) operands.run({size, {1, Index{!one_number(x.layout)}...}}, {y.layout.offset, x.layout.offset...});
    return;
  }

  std::array<const Layout*, 4> layouts{&y.layout, &x.layout...};
  for (std::size_t i = 1 + sizeof...(T); i < 4; ++i) layouts[i] = &y.layout;
  Loop<4> loop(layouts);
  int i = 0;
  std::shared_ptr<Storage> copies[4];
  const auto add = [&]<class U>(const Array<U>& input) {
    if (suits_kernel(loop, ++i)) return;
    const auto copy = Array<U>::laid_out_as(y.layout);
    copy_into(copy, input);
    copies[i] = copy.storage;
    layouts[i] = &y.layout;
    operands.bases[i] = reinterpret_cast<char*>(copy.base());
  };
  (add(x), ...);
  run_map(operands, copies[1] || copies[2] || copies[3] ? Loop<4>(layouts) : loop);
}

template <class Job>
void launch_map(const MapRun& run) {
  launch(Job{run});
}

/// A dense layout in the memory order of an input that does not repeat: row-major if any is, and else the first's.
inline Layout result_layout(std::initializer_list<const Layout*> inputs) {
  const Layout* leader = nullptr;
  for (const Layout* input : inputs) {
    if (input->row_major()) return row_major(input->sizes());
    if (leader == nullptr && !input->repeats()) leader = input;
  }
  return leader != nullptr ? dense_like(*leader) : row_major((*inputs.begin())->sizes());
}

/// A new dense array of `function` applied to corresponding elements.
template <class Function, class... T>
auto mapped(const Function& function, const Array<T>&... x) {
  using Result = decltype(function(T()...));
  using Job = Map<Function, Result, T...>;
  if constexpr (has_kernel<Job>) {
    auto y = Array<Result>::laid_out_as(result_layout({&x.layout...}));
    map_into(launch_map<Job>, y, x...);
    return y;
  } else {
    return map_elements(function, x...);
  }
}

/// y = function(y, x), where `y` does not repeat.
template <class Function, class T>
void update(const Function& function, const Array<T>& y, const Array<T>& x) {
  if constexpr (has_kernel<Map<Function, T, T, T>>) {
    if (y.layout.offset == 0 && y.layout.same_strides(dense_like(y.layout)))
      return map_into(launch_map<Map<Function, T, T, T>>, y, y, x);
  }
  for_each_element([function](T& to, T from) { to = function(to, from); }, y, x);
}

}  // namespace heed::detail
