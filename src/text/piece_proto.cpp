#include "text/piece_proto.hpp"

#include <bit>
#include <cstdint>

#include "text/vocabulary.hpp"

namespace heed {
namespace {

// A tag is the field's number in sentencepiece_model.proto, and how its value is written.
constexpr char tag(int field, int wire_type) { return static_cast<char>(field << 3 | wire_type); }
constexpr int number_type = 0;
constexpr int bytes_type = 2;
constexpr int float_type = 5;

constexpr char model_piece = tag(1, bytes_type);
constexpr char model_normalizer = tag(3, bytes_type);
constexpr char piece_text = tag(1, bytes_type);
constexpr char piece_score = tag(2, float_type);
constexpr char piece_type = tag(3, number_type);
constexpr char normalizer_map = tag(2, bytes_type);
constexpr char normalizer_rules_path = tag(6, bytes_type);
enum PieceType : char { normal = 1, unknown = 2, control = 3 };

std::string field(char field_tag, std::string_view value) {
  std::string bytes(1, field_tag);
  std::size_t size = value.size();
  for (; size >= 0x80; size >>= 7) bytes += static_cast<char>(size | 0x80);
  return bytes.append(1, static_cast<char>(size)).append(value);
}

std::size_t take_number(std::string_view& bytes) {
  std::size_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.at(0));
    bytes.remove_prefix(1);
    number |= static_cast<std::size_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return number;
  }
}

/// A message of numbers and byte strings, with each field of one tag replaced by `change(value)`.
template <class Change>
std::string replace_field(std::string_view message, char wanted, const Change& change) {
  std::string result;
  while (!message.empty()) {
    const std::string_view start = message;
    const std::size_t field_tag = take_number(message);
    const std::size_t number = take_number(message);
    const std::string_view value = message.substr(0, (field_tag & 7) == bytes_type ? number : 0);
    message.remove_prefix(value.size());
    result +=
        field_tag == static_cast<std::size_t>(wanted) ? change(value) : std::string(start.begin(), message.begin());
  }
  return result;
}

}  // namespace

std::string without_rules_path(std::string_view model) {
  return replace_field(model, model_normalizer, [](std::string_view normalizer) {
    const auto nothing = [](std::string_view) { return std::string(); };
    return field(model_normalizer, replace_field(normalizer, normalizer_rules_path, nothing));
  });
}

std::string unigram_model(const TokenizerJson& description) {
  std::string model;
  for (std::size_t id = 0; id < description.spellings.size(); ++id) {
    const std::string& spelling = description.spellings[id];
    const bool is_control = spelling == end_spelling || spelling == padding_spelling || spelling == start_spelling;
    std::string piece = field(piece_text, spelling) + piece_score;
    const auto score = std::bit_cast<std::uint32_t>(description.scores[id]);
    for (int shift = 0; shift < 32; shift += 8) piece += static_cast<char>(score >> shift);
    piece += {piece_type, spelling == unknown_spelling ? unknown : is_control ? control : normal};
    model += field(model_piece, piece);
  }
  return model + field(model_normalizer, field(normalizer_map, description.character_map));
}

}  // namespace heed
