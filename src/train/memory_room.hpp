// How much memory this process may take.
#pragma once

#include <cstdint>
#include <filesystem>

namespace heed {

/// In bytes. What the process holds already has been taken off.
struct MemoryRoom {
  double shared = 0;        ///< the machine's memory, or less if a control group says so
  std::uint64_t group = 0;  ///< equal for processes that have `shared` in common
  double own = 0;           ///< what `ulimit -v` and `ulimit -d` leave; infinite without them
};

MemoryRoom memory_room();

/// The tightest limit on the control groups that the file `membership` lists and on their ancestors, in version 1 or 2
/// of the hierarchy at `root`. Infinite if there is none.
double control_group_limit(const std::filesystem::path& membership, const std::filesystem::path& root);

}  // namespace heed
