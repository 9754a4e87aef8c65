// Completion scripts. Each works when it is sourced, and when its shell loads it on demand from an installed file.
#pragma once

#include <span>
#include <string>

#include "options/command.hpp"

namespace heed::cli {

/// Needs bash 4, but not the bash-completion package.
std::string bash_completion(std::span<const Command> commands);

std::string zsh_completion(std::span<const Command> commands);

}  // namespace heed::cli
