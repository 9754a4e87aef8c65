// How the text floor reports what it mended or assumed.
#pragma once

#include <functional>
#include <string>

namespace heed {

/// Receives one message, without a prefix or a line end. An empty function drops it.
using Warn = std::function<void(const std::string&)>;

}  // namespace heed
