#include "tokenize/sentencepiece/piece_proto.hpp"

#include <bit>
#include <cstdint>

#include "support/words.hpp"
#include "tokenize/sentencepiece/proto_fields.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

std::string field(char field_tag, std::string_view value) {
  std::string bytes(1, field_tag);
  std::size_t size = value.size();
  for (; size >= 0x80; size >>= 7) bytes += static_cast<char>(size | 0x80);
  return bytes.append(1, static_cast<char>(size)).append(value);
}

/// A message with each field of one tag replaced by `change(value)`.
template <class Change>
std::string replace_field(std::string_view message, char wanted, const Change& change) {
  std::string result;
  while (!message.empty()) {
    const std::string_view start = message;
    const proto::Field next = proto::take_field(message);
    result += next.tag == wanted ? change(next.bytes) : std::string(start.begin(), message.begin());
  }
  return result;
}

std::string piece_field(std::string_view spelling, float score, proto::PieceType type) {
  std::string piece = field(proto::piece_text, spelling) + proto::piece_score;
  const auto bits = std::bit_cast<std::uint32_t>(score);
  for (int shift = 0; shift < 32; shift += 8) piece += static_cast<char>(bits >> shift);
  return field(proto::model_piece, piece += {proto::piece_type, type});
}

}  // namespace

std::string without_rules_path(std::string_view model) {
  using namespace proto;
  return replace_field(model, model_normalizer, [](std::string_view normalizer) {
    const auto nothing = [](std::string_view) { return std::string(); };
    return field(model_normalizer, replace_field(normalizer, normalizer_rules_path, nothing));
  });
}

std::string respelled(std::string_view model, std::string_view from, std::string_view to) {
  using namespace proto;
  return replace_field(model, model_piece, [&](std::string_view piece) {
    const auto respell = [&](std::string_view text) { return field(piece_text, replace_all(text, from, to)); };
    return field(model_piece, replace_field(piece, piece_text, respell));
  });
}

// The fields of a message may come in any order.
std::string with_pieces(std::string model, std::span<const std::string> reserved,
                        const std::set<std::string>& characters, float score) {
  for (const std::string& spelling : reserved) model += piece_field(spelling, 0, proto::control);
  for (const std::string& character : characters) model += piece_field(character, score, proto::normal);
  return model;
}

}  // namespace heed
