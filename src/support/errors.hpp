// Reporting what went wrong, and what heed mended or assumed.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>

#include <heed/error.hpp>

namespace heed {

/// Receives one message, without a prefix or a line end. An empty function drops it.
using Warn = std::function<void(const std::string&)>;

/// Returns `work()`, and puts `context` before the message of any Error, so that a parser need not know which file it
/// reads. A fault in a file is never a UsageError.
template <class Work>
auto with_context(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(context + ": " + error.what());
  }
}

inline void require_range(std::string_view what, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw UsageError(fmt::format("{} is {:.10g}, and must be from {} to {}", what, value, least, most));
}

}  // namespace heed
