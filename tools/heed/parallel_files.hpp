// Two files that match line for line.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "options/command.hpp"
#include "text/read/corpus.hpp"

namespace heed::cli {

using Lines = std::vector<std::string>;

/// Required.
Option source_option();
Option target_option();

/// `--source`, `--target` and `--encoding`.
std::vector<TextPair> pairs_from(const Arguments& arguments);

/// The lines of the files that these two options name.
std::pair<Lines, Lines> read_sides(const Arguments& arguments, std::string_view first, std::string_view second);

}  // namespace heed::cli
