// Reading and adding at positions.
#pragma once

#include "device/cuda/kernels/ordering.hpp"

namespace heed::detail::cuda {

/// Nothing is picked, but a wrong position is still a fault.
inline void check_positions(const Lookup& job) {
  const Layout& layout = *job.positions.layout;
  const Layout distinct = dimensions_where(layout, [&](int dim) { return layout[dim].stride != 0; });
  const Walk<1> walk({&distinct});
  const auto* positions = job.positions.first<const Index>();
  const Range range(job.bounds);
  for_each_index(walk.count, [=] __device__(Index i) { range.has(positions[walk.at(i)[0]]); });
}

inline void gather(const Gather& job) {
  const Walk<3> walk({job.picked.layout, job.table.layout, job.positions.layout});
  if (walk.count == 0) return check_positions(job);
  const Elements picked(job.picked), table(job.table);
  const auto* positions = job.positions.as<const Index>();
  const Range range(job.bounds);
  const Index stride = job.stride;
  for_each_index(walk.count, [=] __device__(Index i) {
    const Offsets<3> at = walk.at(i);
    if (range.has(positions[at[2]])) {
      copy_element(picked.type.bytes, picked.base, at[0], table.base, at[1] + positions[at[2]] * stride);
    } else {
      picked.store(at[0], 0);
    }
  });
}

/// Some of the dimensions of a job's three layouts: `picked`, `table` and `positions`.
template <class Test>
Walk<3> walk_where(const Lookup& job, const Test& is_kept) {
  const auto of = [&](const ArrayRef& array) {
    return dimensions_where(*array.layout, [&](int dim) {
      return is_kept((*job.table.layout)[dim].stride != 0, (*job.positions.layout)[dim].stride != 0);
    });
  };
  const Layout picked = of(job.picked), table = of(job.table), positions = of(job.positions);
  return Walk<3>({&picked, &table, &positions});
}

/// The terms that may meet in one element are sorted by their position, and one thread adds each run of equals. For an
/// embedding the terms are the tokens, the columns are the features, and there is one row.
template <class T>
void scatter_add_as(const ScatterAdd& job) {
  const Walk<3> terms = walk_where(job, [](bool in_table, bool) { return !in_table; });
  const Walk<3> rows = walk_where(job, [](bool in_table, bool in_positions) { return in_table && in_positions; });
  const Walk<3> columns = walk_where(job, [](bool in_table, bool in_positions) { return in_table && !in_positions; });
  const Elements picked(job.picked), table(job.table);
  const Index picked_start = job.picked.layout->offset, table_start = job.table.layout->offset;
  const auto* positions = job.positions.first<const Index>();
  const Range range(job.bounds);
  const Index stride = job.stride, count = terms.count;

  const auto target = [=] __device__(Index row, Index term) {
    const Index position = positions[rows.at(row)[2] + terms.at(term)[2]];
    return range.has(position) ? static_cast<std::uint64_t>(position * stride) : last_key;
  };
  const Buffer<Keyed> buffer(rows.count * count);
  Keyed* sorted = buffer.data();
  first_in_order(rows.count, count, count, target, [=] __device__(Index row, Index rank, Index term) {
    sorted[row * count + rank] = {target(row, term), rows.at(row)[0] + terms.at(term)[0]};
  });
  for_each_index(rows.count * count * columns.count, [=] __device__(Index i) {
    const Index first = i / columns.count, row = first / count;
    const std::uint64_t key = sorted[first].key;
    if (key == last_key || (first > row * count && sorted[first - 1].key == key)) return;
    const Offsets<3> column = columns.at(i % columns.count);
    const Index at = table_start + rows.at(row)[1] + column[1] + static_cast<Index>(key);
    T sum = table.load<T>(at);
    for (Index next = first; next < (row + 1) * count && sorted[next].key == key; ++next)
      sum += picked.load<T>(picked_start + sorted[next].position + column[0]);
    table.store(at, sum);
  });
}

inline void scatter_add(const ScatterAdd& job) {
  if (job.picked.layout->elements() == 0) return check_positions(job);
  with_widest(job.table.type, [&](auto zero) { scatter_add_as<decltype(zero)>(job); });
}

}  // namespace heed::detail::cuda
