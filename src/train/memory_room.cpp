#include "train/memory_room.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <string_view>

#include "support/system.hpp"
#include "train/fingerprint.hpp"

namespace heed {
namespace {

/// In bytes; 0 if the system does not tell.
double memory_in_use(std::string_view label) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == label && status >> kilobytes) return 1024 * kilobytes;
  }
  return 0;
}

double left_under(decltype(RLIMIT_AS) resource, std::string_view label) {
  rlimit set{};
  if (getrlimit(resource, &set) != 0 || set.rlim_cur == RLIM_INFINITY) return HUGE_VAL;
  return std::max(0.0, static_cast<double>(set.rlim_cur) - memory_in_use(label));
}

}  // namespace

double control_group_limit(const std::filesystem::path& membership, const std::filesystem::path& root) {
  double limit = HUGE_VAL;
  for (const std::filesystem::path& group : control_groups("memory", membership, root)) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (double bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

MemoryRoom memory_room() {
  constexpr const char* membership = "/proc/self/cgroup";
  const double machine = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double limit = std::min(machine, control_group_limit(membership, "/sys/fs/cgroup"));
  Fingerprint group;
  group.add(host_name());
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) group.add(line);
  return {std::max(0.0, limit - memory_in_use("RssAnon:")), group.value(),
          std::min(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"))};
}

}  // namespace heed
