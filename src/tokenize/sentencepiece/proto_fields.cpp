#include "tokenize/sentencepiece/proto_fields.hpp"

#include <heed/error.hpp>

namespace heed::proto {
namespace {

[[noreturn]] void refuse_message() { throw Error("not a whole SentencePiece model"); }

std::string_view take_bytes(std::string_view& message, std::uint64_t count) {
  if (count > message.size()) refuse_message();
  const std::string_view bytes = message.substr(0, count);
  message.remove_prefix(count);
  return bytes;
}

std::uint64_t take_number(std::string_view& message) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(message, 1).front());
    number |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return number;
  }
  refuse_message();
}

}  // namespace

Field take_field(std::string_view& message) {
  // The library drops the upper bits of a tag, and must see the same fields.
  const auto field_tag = static_cast<std::uint32_t>(take_number(message));
  switch (field_tag & 7) {
    case number_type:
      return {field_tag, static_cast<std::uint32_t>(take_number(message)), {}};
    case double_type:
      return {field_tag, 0, take_bytes(message, 8)};
    case bytes_type:
      return {field_tag, 0, take_bytes(message, take_number(message))};
    case float_type:
      return {field_tag, 0, take_bytes(message, 4)};
    default:
      refuse_message();
  }
}

}  // namespace heed::proto
