#include "text/tokenize/sentencepiece/piece_proto.hpp"

#include <bit>
#include <cstdint>

#include "text/tokenize/sentencepiece/proto_fields.hpp"
#include "text/tokenize/vocabulary.hpp"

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

}  // namespace

std::string without_rules_path(std::string_view model) {
  using namespace proto;
  return replace_field(model, model_normalizer, [](std::string_view normalizer) {
    const auto nothing = [](std::string_view) { return std::string(); };
    return field(model_normalizer, replace_field(normalizer, normalizer_rules_path, nothing));
  });
}

std::string unigram_model(const TokenizerJson& description) {
  using namespace proto;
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
