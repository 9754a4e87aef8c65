// Sorting, and the first few of each row in order.
#pragma once

#include "device/cuda/kernels/operands.hpp"

namespace heed::detail::cuda {

inline constexpr std::uint64_t last_key = ~std::uint64_t{0}, sign_bit = std::uint64_t{1} << 63;

/// A key that rises with the number. NaN has the last, and the two zeros share one.
__device__ inline std::uint64_t order_key(double value) {
  const auto bits = bits_as<std::uint64_t>(value == 0 ? 0.0 : value);
  return function::is_nan(value) ? last_key : (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

__device__ inline std::uint64_t order_key(const Elements& x, Index at) {
  if (x.type.kind == Elements::Kind::floating_point) return order_key(x.load<double>(at));
  return x.load<std::uint64_t>(at) ^ (x.type.kind == Elements::Kind::signed_integer ? sign_bit : 0);
}

struct Keyed {
  std::uint64_t key;
  Index position;

  __device__ bool operator<(const Keyed& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

__device__ inline Keyed exchanged(Keyed value, int distance) {
  return {exchanged(value.key, distance), exchanged(value.position, distance)};
}

/// The least of a row that comes after `previous`.
template <class Key>
__device__ Keyed next_in_order(Team team, Index columns, Keyed previous, const Key& key) {
  const Keyed none{last_key, columns};
  const auto lesser = [](Keyed a, Keyed b) { return b < a ? b : a; };
  return team.fold(columns, none, lesser, [&](Index j) {
    const Keyed each{key(j), j};
    return previous < each ? each : none;
  });
}

/// Calls `emit(row, rank, position)` for the first `count` of each row, by rising `key(row, position)`. Equal keys keep
/// their order.
template <class Key, class Emit>
void first_in_order(Index rows, Index columns, Index count, const Key& key, const Emit& emit) {
  if (count <= 32) {
    return for_each_row(count > 0 ? rows : 0, columns, [=] __device__(Index row, Team team) {
      Keyed found{0, -1};
      for (Index rank = 0; rank < count; ++rank) {
        found = next_in_order(team, columns, found, [&](Index j) { return key(row, j); });
        if (team.lane == 0) emit(row, rank, found.position);
      }
    });
  }
  // A merge sort, in which each element finds its place in the neighbouring run by bisection.
  const Buffer<Keyed> buffer(2 * rows * columns);
  Keyed *from = buffer.data(), *to = from + rows * columns;
  for_each_index(rows * columns, [=] __device__(Index i) { from[i] = {key(i / columns, i % columns), i % columns}; });
  for (Index length = 1; length < columns; length *= 2) {
    for_each_index(rows * columns, [=] __device__(Index i) {
      const Index j = i % columns, own = j / length * length, other = ((j / length) ^ 1) * length;
      const Index before =
          first_where(min(length, columns - other), [&](Index k) { return from[i] < from[i - j + other + k]; });
      to[i - own + min(own, other) + before] = from[i];
    });
    std::swap(from, to);
  }
  for_each_index(rows * count, [=] __device__(Index i) {
    emit(i / count, i % count, from[i / count * columns + i % count].position);
  });
}

inline void sort(const Sort& job) {
  const int last = job.x.layout->rank() - 1;
  const Dim along = (*job.x.layout)[last];
  const Layout from = job.x.layout->without(last), to = job.positions.layout->without(last);
  const Walk<2> rows({&to, &from});
  const Elements x(job.x);
  auto* positions = job.positions.as<Index>();
  const std::uint64_t flip = job.descending ? last_key : 0;
  first_in_order(
      rows.count, along.size, (*job.positions.layout)[last].size,
      [=] __device__(Index row, Index j) { return order_key(x, rows.at(row)[1] + j * along.stride) ^ flip; },
      [=] __device__(Index row, Index rank, Index position) { positions[rows.at(row)[0] + rank] = position; });
}

inline void find_extreme(const FindExtreme& job) {
  const Layout& layout = *job.x.layout;
  const Index columns = layout[layout.rank() - 1].size, start = layout.offset;
  const Elements x(job.x);
  for_each_row(layout.elements(0, layout.rank() - 1), columns, [=] __device__(Index row, Team team) {
    const Keyed found = next_in_order(team, columns, {0, -1}, [&](Index j) {
      const std::uint64_t key = order_key(x, start + row * columns + j);
      const bool is_nan = key == last_key && x.type.kind == Elements::Kind::floating_point;
      return job.maximum || is_nan ? ~key : key;
    });
    if (team.lane == 0) job.positions[row] = found.position;
  });
}

}  // namespace heed::detail::cuda
