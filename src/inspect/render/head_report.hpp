// The profiles of a model's heads, for people and for programs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "inspect/analysis/head_statistics.hpp"
#include "support/attention_names.hpp"

namespace heed::inspect {

struct HeadReport {
  std::size_t pairs = 0;
  std::size_t target_tokens = 0;
  /// With every head on, in nats for each target token.
  double loss = 0;
  /// Those of one kind stand together.
  std::vector<HeadProfile> heads;
};

/// A table for each kind, at most 80 columns wide; the notes are wrapped to `width`.
std::string head_tables(const HeadReport& report, int width);

/// One object on one line.
std::string head_json(const HeadReport& report);

}  // namespace heed::inspect
