#include "inspect/render/head_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "inspect/render/captions.hpp"
#include "support/json.hpp"

namespace heed::inspect {
namespace {

std::string paragraph(std::string_view text, int width) {
  std::string lines;
  for (const std::string& line : wrapped(text, width)) lines += line + "\n";
  return lines;
}

/// Rounded first, so that a trace of a fall does not show as -0.000.
double shown(double loss_rise) { return std::round(loss_rise * 1000) / 1000 + 0.0; }

/// Heads of one kind have the same patterns, so the first says which columns there are.
std::string table(std::span<const HeadProfile> heads) {
  const auto width_of = [](std::size_t pattern) { return pattern_names[pattern].size() + 2; };
  std::string text = fmt::format("\n{:13}{:>8}", "head", "entropy");
  for (std::size_t pattern = 0; pattern < pattern_names.size(); ++pattern) {
    if (heads.front().shares[pattern]) text += fmt::format("{:>{}}", pattern_names[pattern], width_of(pattern));
  }
  text += heads.front().loss_rise ? "     loss  role\n" : "  role\n";
  for (const HeadProfile& head : heads) {
    text += fmt::format("{:13}{:8.2f}", name_of(head.id), head.entropy);
    for (std::size_t pattern = 0; pattern < pattern_names.size(); ++pattern) {
      if (head.shares[pattern]) text += fmt::format("{:{}.0f}%", *head.shares[pattern] * 100, width_of(pattern) - 1);
    }
    if (head.loss_rise) text += fmt::format("{:+9.3f}", shown(*head.loss_rise));
    text += fmt::format("  {}\n", role_of(head));
  }
  return text;
}

std::string most_missed(std::vector<HeadProfile> heads) {
  std::ranges::stable_sort(heads, std::greater{}, &HeadProfile::loss_rise);
  heads.resize(std::min<std::size_t>(heads.size(), 5));
  std::string text = "\nMissed most when switched off:\n";
  for (const HeadProfile& head : heads) {
    text += fmt::format("  {:13}{:+8.3f}  {}\n", name_of(head.id), shown(*head.loss_rise), role_of(head));
  }
  return text;
}

Json profile_json(const HeadProfile& head) {
  Json json{{"kind", name_of(head.id.kind)},
            {"layer", head.id.layer},
            {"head", head.id.head},
            {"role", role_of(head)},
            {"entropy", with_digits(head.entropy, 6)}};
  for (std::size_t pattern = 0; pattern < pattern_names.size(); ++pattern) {
    if (head.shares[pattern]) json[std::string(pattern_names[pattern])] = with_digits(*head.shares[pattern], 6);
  }
  if (head.loss_rise) json["loss_rise"] = with_digits(*head.loss_rise, 6);
  return json;
}

}  // namespace

std::string head_tables(const HeadReport& report, int width) {
  const bool has_losses = report.heads.front().loss_rise.has_value();
  std::string text = paragraph(fmt::format("Pairs: {}. Target tokens: {}. Loss: {:.3f} nats a token.", report.pairs,
                                           report.target_tokens, report.loss),
                               width);
  text += paragraph(fmt::format("Entropy is in bits, and each percentage is the head's mean weight on that place.{}",
                                has_losses ? " Loss is the rise when that head alone is switched off." : ""),
                    width);
  for (auto first = report.heads.begin(); first != report.heads.end();) {
    const auto last = std::find_if(first, report.heads.end(),
                                   [&](const HeadProfile& head) { return head.id.kind != first->id.kind; });
    text += table({first, last});
    first = last;
  }
  return has_losses ? text + most_missed(report.heads) : text;
}

std::string head_json(const HeadReport& report) {
  Json json{{"pairs", report.pairs}, {"target_tokens", report.target_tokens}, {"loss", with_digits(report.loss, 6)}};
  for (const HeadProfile& head : report.heads) json["heads"].push_back(profile_json(head));
  return compact_json(json) + '\n';
}

}  // namespace heed::inspect
