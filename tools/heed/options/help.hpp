// What --help prints, and the parts of it that the manual repeats.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "options/command.hpp"

namespace heed::cli {

inline constexpr std::string_view purpose = "Train, fine-tune, run and inspect Transformers";

/// The ways to call heed, after "heed ".
std::vector<std::string> general_usage();
std::vector<Example> general_examples();

/// Of its description.
std::vector<std::string> paragraphs_of(const Command& command);

/// "-m, --model", without the placeholder.
std::string names_of(const Option& option);
/// The option's help, with its default.
std::string meaning_of(const Option& option);

struct OptionGroup {
  std::string heading;
  std::vector<Option> options;
};

std::vector<OptionGroup> option_groups(const Command& command);

/// What `heed --help` prints.
std::string overview(std::span<const Command> commands, int columns);

/// What `heed COMMAND --help` prints.
std::string help(const Command& command, int columns);

}  // namespace heed::cli
