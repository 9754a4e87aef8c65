// The portable kernels that read and write at positions.
#pragma once

#include <heed/backend/portable/copy.hpp>

namespace heed::detail {

/// Calls `visit(picked, source)` for each pair of elements, or `visit_row(picked, source, count)` for a dense run of
/// them.
template <class T, class Visit, class VisitRow>
void for_each_looked_up(const Lookup& job, const Visit& visit, const VisitRow& visit_row) {
  const Bounds bounds = job.bounds;
  const Index stride = job.stride;
  if (job.picked.layout->elements() == 0) {
    // Nothing is read, but a wrong position is still a fault.
    Layout distinct = *job.positions.layout;
    for (Dim& dim : distinct) dim.size = dim.stride == 0 ? 1 : dim.size;
    return for_each_element<const Index>([&](Index at) { bounds.checked(at); },
                                         ArrayRef{job.positions.base, &distinct});
  }
  const Loop<3> loop({job.picked.layout, job.table.layout, job.positions.layout});
  loop.outer(1, [&](const auto& at) {
    const auto [size, steps] = loop.levels[0];
    T* picked = job.picked.as<T>() + at[0];
    T* table = job.table.as<T>() + at[1];
    const Index* position = job.positions.as<const Index>() + at[2];
    if (steps == Loop<3>::Offsets{1, 1, 0}) return visit_row(picked, table + bounds.checked(*position) * stride, size);
    if (steps == Loop<3>::Offsets{1, 0, 1} && stride == 1) {
      // Each row is read in an order that the processor cannot foresee, so the next is fetched meanwhile.
      for (Index i = 0; i < size; ++i) {
        if (i % 16 == 0) prefetch(table, bounds.size + i);
        visit(picked[i], table[bounds.checked(position[i])]);
      }
      return;
    }
    for (Index i = 0; i < size; ++i)
      visit(picked[i * steps[0]], table[i * steps[1] + bounds.checked(position[i * steps[2]]) * stride]);
  });
}

template <class T>
void gather_on_host(const Gather& job) {
  for_each_looked_up<T>(
      job, [](T& picked, T source) { picked = source; },
      [](T* picked, T* source, Index count) {
        copy_bytes(reinterpret_cast<char*>(picked), reinterpret_cast<char*>(source), count * sizeof(T));
      });
}

template <class T>
void scatter_add_on_host(const ScatterAdd& job) {
  const auto add = [](T picked, T& target) { target = static_cast<T>(target + picked); };
  for_each_looked_up<T>(job, add, [add](T* picked, T* target, Index count) {
    visit_run(add, count, Run<T>{picked, 1}, Run<T>{target, 1});
  });
}

}  // namespace heed::detail
