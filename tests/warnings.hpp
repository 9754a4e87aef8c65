// Catching what the library warns of.
#pragma once

#include <string>

#include "support/errors.hpp"

namespace heed::test {

/// Gathers warnings into one text.
struct Warnings {
  std::string text;

  Warn sink() {
    return [this](const std::string& message) { text += message + '\n'; };
  }
};

}  // namespace heed::test
