// What the system tells a process about itself.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heed {

/// Empty if the variable is unset.
std::string environment(const char* name);

std::string host_name();

/// `heed` in the user's folder of caches. It need not exist. Throws Error if there is no home.
std::filesystem::path user_cache();

/// The folders of the control groups that the file `membership` lists for `controller`, and of their ancestors, in
/// version 1 or 2 of the hierarchy at `root`. Not all need exist.
std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& membership = "/proc/self/cgroup",
                                                  const std::filesystem::path& root = "/sys/fs/cgroup");

}  // namespace heed
