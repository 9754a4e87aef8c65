// The wording that the reports on a prediction share.
#pragma once

#include <string>
#include <vector>

#include "analysis/causal/explanation.hpp"
#include "render/terminal.hpp"
#include "support/json.hpp"

namespace heed::inspect {

/// Such as "logit difference" or "probability".
std::string unit_of(const Behaviour& behaviour);
/// A value of the metric, with as many digits as matter.
std::string metric_text(const Behaviour& behaviour, double value);

/// Paragraphs: the first prompt, the one that it is patched from, and what is measured, with this value.
std::vector<std::string> caption_of(const Behaviour& behaviour, double value);
std::string draw_caption(const std::vector<std::string>& paragraphs, const TerminalStyle& style);

/// The count of prompts, the answers and the metric.
Json behaviour_json(const Behaviour& behaviour);

}  // namespace heed::inspect
