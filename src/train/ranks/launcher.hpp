// Noticing that this process is one of several that an MPI launcher started.
#pragma once

#include <filesystem>
#include <memory>

#include "train/ranks/rank_link.hpp"

namespace heed {

/// Null for a process that is alone, which loads nothing. Otherwise it takes heed-mpi.so from the program's folder, or
/// from `installed`, which may be relative to that. Throws Error if it cannot reach the other ranks.
std::unique_ptr<RankLink> join_ranks(const std::filesystem::path& installed);

}  // namespace heed
