// SentencePiece models written byte by byte, to be faulty in one way.
#pragma once

#include <string>

namespace heed::test {

inline std::string proto_field(int number, const std::string& value) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  std::size_t size = value.size();
  for (; size >= 0x80; size >>= 7) bytes += static_cast<char>(size | 0x80);
  return bytes + static_cast<char>(size) + value;
}

/// Type 1 is a normal piece, 2 the unknown one, and 4 one that the user defined.
inline std::string proto_piece(const std::string& text, char type = 1) {
  return proto_field(1, proto_field(1, text) + '\x18' + type);
}

}  // namespace heed::test
