#pragma once

#include <span>
#include <string>

#include "command.hpp"

namespace heed::cli {

/// What `heed --help` prints.
std::string overview(std::span<const Command> commands, int columns);

/// What `heed COMMAND --help` prints.
std::string help(const Command& command, int columns);

}  // namespace heed::cli
