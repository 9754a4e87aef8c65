// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace heed {

/// SplitMix64 (Steele, Lea and Flood, 2014). Each `stream` of a seed is a sequence of its own.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  /// A number from 0 to `count - 1`. The bias of the remainder is below `count` / 2^64.
  std::size_t below(std::size_t count) { return mix(state_ += 0x9E3779B97F4A7C15) % count; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace heed
