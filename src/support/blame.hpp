// Lets a parser report a cause without knowing which file it reads.
#pragma once

#include <string>

#include <heed/error.hpp>

namespace heed {

/// Returns `work()`, and puts `place` before the message of any Error. A fault in a file is never a UsageError.
template <class Work>
auto blame(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(place + ": " + error.what());
  }
}

}  // namespace heed
