// Checking and changing SentencePiece's file format, a protocol buffer whose classes the library does not install.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace heed {

/// SentencePiece trusts a model's file. This throws Error for one that would make the library read outside its tables,
/// or run out of stack or memory.
void check_piece_model(std::string_view model);
/// The part of that for compiled normalisation rules: every look-up must stay inside `map`, whatever the text.
void check_character_map(std::string_view map);
/// What a map that passed the check writes for the shortest of its rules that starts `text`.
std::optional<std::string_view> shortest_rule(std::string_view map, std::string_view text);

/// A model that the trainer just made, less the path of its normalisation rules, which differs from run to run.
std::string without_rules_path(std::string_view model);

/// The model with `to` in place of `from` in every piece.
std::string respelled(std::string_view model, std::string_view from, std::string_view to);

/// The model and, after its pieces, `reserved` ones that no text gives and then `characters`.
std::string with_pieces(std::string model, std::span<const std::string> reserved,
                        const std::set<std::string>& characters, float score);

}  // namespace heed
