#include "train/memory_room.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <string_view>

#include "train/fingerprint.hpp"
#include "train/host_name.hpp"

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
  // In a container the root of the hierarchy may be the group itself, whatever the membership says.
  const auto climb = [&](const std::filesystem::path& top, std::filesystem::path group, const char* file) {
    for (;; group = group.parent_path()) {
      if (double bytes = 0; std::ifstream(top / group / file) >> bytes) limit = std::min(limit, bytes);
      if (!group.has_relative_path()) break;
    }
  };
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    constexpr std::string_view version_1 = ":memory:/";
    constexpr std::string_view version_2 = "0::/";
    if (line.starts_with(version_2)) climb(root, line.substr(version_2.size()), "memory.max");
    if (const auto at = line.find(version_1); at != std::string::npos) {
      climb(root / "memory", line.substr(at + version_1.size()), "memory.limit_in_bytes");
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
