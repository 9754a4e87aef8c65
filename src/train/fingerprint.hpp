// Telling whether things are as they were.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <heed/backend/hash.hpp>

namespace heed {

/// 64 bits that follow from a sequence of texts and numbers. Another standard library may give other bits.
class Fingerprint {
 public:
  template <class... Parts>
  Fingerprint& add(const Parts&... parts) {
    (mix(parts), ...);
    return *this;
  }
  std::uint64_t value() const { return value_; }

 private:
  void mix(std::uint64_t number) { value_ = detail::random_bits(value_, number); }
  void mix(std::string_view text) { mix(std::hash<std::string_view>()(text)); }

  std::uint64_t value_ = 1;
};

}  // namespace heed
