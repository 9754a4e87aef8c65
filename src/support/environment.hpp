// Reading environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace heed {

/// Empty if the variable is unset.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace heed
