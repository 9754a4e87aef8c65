// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <heed/backend/hash.hpp>

namespace heed {

/// Each `stream` of a seed is a sequence of its own.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : key_(mix(mix(seed) + stream)) {}

  /// A number from 0 to `count - 1`. The bias of the remainder is below `count` / 2^64.
  std::size_t below(std::size_t count) { return detail::random_bits(key_, draws_++) % count; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  /// The step before a stream's start is the bare mixing function.
  static std::uint64_t mix(std::uint64_t bits) { return detail::random_bits(bits, ~std::uint64_t{0}); }

  std::uint64_t key_;
  std::uint64_t draws_ = 0;
};

}  // namespace heed
