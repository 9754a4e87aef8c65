#include "support/system.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include <heed/error.hpp>

namespace heed {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path user_cache() {
  if (const std::filesystem::path caches = environment("XDG_CACHE_HOME"); !caches.empty()) return caches / "heed";
  const std::filesystem::path home = environment("HOME");
  if (home.empty()) throw Error("HOME is not set");
  return home / ".cache/heed";
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& membership,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream lines(membership);
  // A line is `number:controllers:/group`, and names no controllers in version 2.
  for (std::string line; std::getline(lines, line);) {
    const std::size_t first = line.find(':'), second = line.find(":/");
    if (second == std::string::npos || first == second) continue;
    const std::string listed = ',' + line.substr(first + 1, second - first - 1) + ',';
    if (listed != ",," && listed.find(',' + controller + ',') == std::string::npos) continue;
    // In a container the root of the hierarchy may be the group itself, whatever the membership says.
    for (std::filesystem::path group = line.substr(second + 2);; group = group.parent_path()) {
      folders.push_back((listed == ",," ? root : root / controller) / group);
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

}  // namespace heed
