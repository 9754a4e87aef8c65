// Making the text and bytes that tests feed in.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace heed::test {

inline std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

/// Replaces the first `old`, which must be there.
inline std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  const std::size_t at = text.find(old);
  if (at == std::string::npos) throw std::logic_error("the test means to replace '" + old + "', which is not there");
  return text.replace(at, old.size(), fresh);
}

/// Lowest first.
inline std::string eight_bytes(std::uint64_t number) {
  std::string bytes;
  for (int byte = 0; byte < 8; ++byte) bytes += static_cast<char>(number >> (8 * byte));
  return bytes;
}

}  // namespace heed::test
