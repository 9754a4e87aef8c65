#include "render/causal/behaviour.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

std::string quoted_set(const std::string& set) { return quoted_token(truncate_to_width(set, 32)); }

}  // namespace

std::string unit_of(const Behaviour& behaviour) {
  return fmt::format("{}{}", name_of(behaviour.metric), behaviour.prompts.front().versus ? " difference" : "");
}

std::string metric_text(const Behaviour& behaviour, double value) {
  if (behaviour.metric != Metric::logit && value != 0 && std::abs(value) < 0.001) return fmt::format("{:.1e}", value);
  return fmt::format("{:.{}f}", value, behaviour.metric == Metric::logit ? 2 : 3);
}

std::vector<std::string> caption_of(const Behaviour& behaviour, double value) {
  const bool has_several = behaviour.prompts.size() > 1;
  std::vector caption{(has_several ? "First prompt: " : "Prompt: ") + truncate_to_width(behaviour.text, 400)};
  if (!behaviour.other_text.empty()) caption.push_back("Against: " + truncate_to_width(behaviour.other_text, 400));
  if (!has_several) {
    const auto& [answer, versus] = behaviour.prompts.front();
    caption.push_back(fmt::format("{} of {}{}: {}", behaviour.metric == Metric::logit ? "Logit" : "Probability",
                                  quoted_set(answer), versus ? " less that of " + quoted_set(*versus) : "",
                                  metric_text(behaviour, value)));
    return caption;
  }
  caption.push_back(fmt::format("Mean {} of {} prompts: {}", unit_of(behaviour), behaviour.prompts.size(),
                                metric_text(behaviour, value)));
  // The quotes show which answers have a space before them.
  std::string list;
  for (const auto& [answer, versus] : behaviour.prompts) {
    list += list.empty() ? "Answers: " : ", ";
    if (list.size() > 120) {
      list += "…";
      break;
    }
    list += quoted_set(answer) + (versus ? " less " + quoted_set(*versus) : "");
  }
  caption.push_back(list);
  return caption;
}

std::string draw_caption(const std::vector<std::string>& paragraphs, const TerminalStyle& style) {
  std::string text;
  for (const std::string& each : paragraphs) text += paragraph(each, style.width);
  return text;
}

Json behaviour_json(const Behaviour& behaviour) {
  Json json{{"prompts", behaviour.prompts.size()}}, answers;
  for (const auto& [answer, versus] : behaviour.prompts) {
    answers.push_back({{"answer", answer}});
    if (versus) answers.back()["versus"] = *versus;
  }
  json.update(answers.size() == 1 ? answers.front() : Json{{"answers", answers}});
  json["metric"] = name_of(behaviour.metric);
  return json;
}

}  // namespace heed::inspect
