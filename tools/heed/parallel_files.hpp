// Sentence pairs from two files that match line for line, or from one corpus file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/corpus.hpp"
#include "options/command.hpp"

namespace heed::cli {

using Lines = std::vector<std::string>;

Option source_option();
Option target_option();
Option data_option();
Option columns_option();

/// Whether `--source`, `--target` or `--data` is given.
bool names_pairs(const Arguments& arguments);

/// A command that prints a line for each pair keeps them, so that its lines match the rows.
enum class BlankRows { kept, skipped };

/// Each `--data` with `--columns`, or else `--source` and `--target`; and `--encoding`.
std::vector<TextPair> pairs_from(const Arguments& arguments, BlankRows blank_rows = BlankRows::kept);

/// For messages: the file that the sources come from, and the one or two that the pairs do.
std::string source_file(const Arguments& arguments);
std::string pair_files(const Arguments& arguments);

/// One side of each pair: `&TextPair::source` or `&TextPair::target`.
Lines side_of(std::span<const TextPair> pairs, std::string TextPair::*side);

}  // namespace heed::cli
