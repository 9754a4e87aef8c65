#include "inspect/head_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "inspect/json_text.hpp"
#include "inspect/wrap.hpp"

namespace heed {
namespace {

std::string paragraph(std::string_view text, int width) {
  std::string lines;
  for (const std::string& line : wrapped(text, width)) lines += line + "\n";
  return lines;
}

/// Rounded first, so that a trace of a fall does not show as -0.000.
double shown(double loss_rise) { return std::round(loss_rise * 1000) / 1000 + 0.0; }

/// Heads of one kind have the same habits, so the first says which columns there are.
std::string table(std::span<const HeadProfile> heads) {
  const auto width_of = [](std::size_t habit) { return habit_names[habit].size() + 2; };
  std::string text = fmt::format("\n{:13}{:>8}", "head", "entropy");
  for (std::size_t habit = 0; habit < habit_names.size(); ++habit) {
    if (heads.front().shares[habit]) text += fmt::format("{:>{}}", habit_names[habit], width_of(habit));
  }
  text += heads.front().loss_rise ? "     loss  role\n" : "  role\n";
  for (const HeadProfile& head : heads) {
    text += fmt::format("{:13}{:8.2f}", name_of(head.id), head.entropy);
    for (std::size_t habit = 0; habit < habit_names.size(); ++habit) {
      if (head.shares[habit]) text += fmt::format("{:{}.0f}%", *head.shares[habit] * 100, width_of(habit) - 1);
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

std::string profile_json(const HeadProfile& head) {
  std::string json = fmt::format(R"({{"kind":"{}","layer":{},"head":{},"role":"{}","entropy":{:.6g})",
                                 name_of(head.id.kind), head.id.layer, head.id.head, role_of(head), head.entropy);
  for (std::size_t habit = 0; habit < habit_names.size(); ++habit) {
    if (head.shares[habit]) json += fmt::format(R"(,"{}":{:.6g})", habit_names[habit], *head.shares[habit]);
  }
  if (head.loss_rise) json += fmt::format(R"(,"loss_rise":{:.6g})", *head.loss_rise);
  return json + "}";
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
  return fmt::format("{{\"pairs\":{},\"target_tokens\":{},\"loss\":{:.6g},\"heads\":{}}}\n", report.pairs,
                     report.target_tokens, report.loss, json_array(report.heads, profile_json));
}

}  // namespace heed
