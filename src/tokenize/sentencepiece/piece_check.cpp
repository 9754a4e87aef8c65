#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include <heed/error.hpp>

#include "tokenize/sentencepiece/piece_proto.hpp"
#include "tokenize/sentencepiece/proto_fields.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

/// The library builds its trie by recursion, a call for each byte.
constexpr std::size_t longest_piece = 4096;
/// It has room for so many user-defined pieces that start a text.
constexpr std::size_t most_nested_pieces = 64;

void check_piece(std::string_view piece, std::vector<std::string_view>& user_defined) {
  std::string_view text;
  bool is_user_defined = false;
  while (!piece.empty()) {
    const proto::Field field = proto::take_field(piece);
    if (field.tag == proto::piece_text) text = field.bytes;
    is_user_defined |= field.tag == proto::piece_type && field.number == proto::user_defined;
  }
  if (text.size() > longest_piece) throw Error(fmt::format("a piece is longer than {} bytes", longest_piece));
  if (text.find('\0') != std::string_view::npos) throw Error("a piece holds a zero byte");
  if (is_user_defined) user_defined.push_back(text);
}

void check_normalizer(std::string_view normalizer) {
  while (!normalizer.empty()) {
    const proto::Field field = proto::take_field(normalizer);
    if (field.tag == proto::normalizer_map) check_character_map(field.bytes);
  }
}

void check_nesting(std::vector<std::string_view> pieces) {
  std::ranges::sort(pieces);
  std::vector<std::string_view> prefixes;
  for (const std::string_view piece : pieces) {
    while (!prefixes.empty() && !piece.starts_with(prefixes.back())) prefixes.pop_back();
    prefixes.push_back(piece);
    if (prefixes.size() > most_nested_pieces)
      throw Error(fmt::format("more than {} user-defined pieces each start with the one before", most_nested_pieces));
  }
}

}  // namespace

void check_piece_model(std::string_view model) {
  std::vector<std::string_view> user_defined;
  for (std::size_t pieces = 0; !model.empty();) {
    const proto::Field field = proto::take_field(model);
    if (field.tag == proto::model_normalizer || field.tag == proto::model_denormalizer) check_normalizer(field.bytes);
    if (field.tag != proto::model_piece) continue;
    check_vocabulary_size(++pieces);
    check_piece(field.bytes, user_defined);
  }
  check_nesting(std::move(user_defined));
}

}  // namespace heed
