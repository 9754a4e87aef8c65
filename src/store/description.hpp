// A model in words, as `heed info` prints it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/stored_model.hpp"

namespace heed {

/// Labels and their values.
using Description = std::vector<std::pair<std::string, std::string>>;

/// Its place, shape, tokenizers and defaults.
Description describe(const StoredModel& model);

/// With commas between the thousands.
std::string grouped(std::int64_t count);

}  // namespace heed
