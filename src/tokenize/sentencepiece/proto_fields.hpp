// The fields of a protocol buffer, and those of SentencePiece's models that heed looks at.
#pragma once

#include <cstdint>
#include <string_view>

namespace heed::proto {

// A tag is the field's number in sentencepiece_model.proto, and how its value is written.
constexpr char tag(int field, int wire_type) { return static_cast<char>(field << 3 | wire_type); }
inline constexpr int number_type = 0;
inline constexpr int double_type = 1;
inline constexpr int bytes_type = 2;
inline constexpr int float_type = 5;

inline constexpr char model_piece = tag(1, bytes_type);
inline constexpr char model_normalizer = tag(3, bytes_type);
inline constexpr char model_denormalizer = tag(5, bytes_type);
inline constexpr char piece_text = tag(1, bytes_type);
inline constexpr char piece_score = tag(2, float_type);
inline constexpr char piece_type = tag(3, number_type);
inline constexpr char normalizer_map = tag(2, bytes_type);
inline constexpr char normalizer_rules_path = tag(6, bytes_type);
enum PieceType : char { normal = 1, unknown = 2, control = 3, user_defined = 4 };

struct Field {
  std::int64_t tag = 0;
  std::uint32_t number = 0;  ///< the value of a field of `number_type`, cut to the size of an enumeration
  std::string_view bytes;    ///< the value of any other
};

/// Removes the first field from `message`. Throws Error if it is not whole.
Field take_field(std::string_view& message);

}  // namespace heed::proto
