// SentencePiece's compiled normalisation rules, whose offsets the library follows without checking them.
#pragma once

#include <string_view>

namespace heed {

/// Throws Error unless every look-up in `map` stays inside it, whatever the text. An empty map has no rules.
void check_character_map(std::string_view map);

}  // namespace heed
