// Refusals that heed folders and Hugging Face folders have in common.
#pragma once

#include <fmt/core.h>

#include <string>

#include <heed/error.hpp>

#include "store/formats/raw_tensor.hpp"

namespace heed {

/// `found` is null if there is no such tensor.
inline void check_tensor(const std::string& name, const Dimensions* found, const Dimensions& wanted) {
  if (found == nullptr) throw Error(fmt::format("tensor '{}' is missing, though config.json calls for it", name));
  if (*found != wanted) {
    throw Error(fmt::format("tensor '{}' has shape {}, but config.json calls for {}", name, shape_text(*found),
                            shape_text(wanted)));
  }
}

[[noreturn]] inline void refuse_spare_tensor(const std::string& name) {
  throw Error(fmt::format("tensor '{}' has no place in the model that config.json describes", name));
}

/// Throws Error unless a name that came from a file or a server stays within a folder when joined to it.
inline void check_plain_name(const std::string& name) {
  const bool separated = name.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos;
  if (name.empty() || name.front() == '.' || separated) throw Error(fmt::format("'{}' is not a plain file name", name));
}

}  // namespace heed
