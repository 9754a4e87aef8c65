#include "render/head_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "support/json.hpp"

namespace heed::inspect {
namespace {

/// Rounded first, so that a trace of a fall does not show as -0.000.
double shown(double loss_rise) { return std::round(loss_rise * 1000) / 1000 + 0.0; }

/// Heads of one kind have the same patterns, so the first says which columns there are.
std::string table(std::span<const HeadProfile> heads) {
  const std::size_t gap = heads.front().shares.back() ? 1 : 2;
  const auto width_of = [&](std::size_t pattern) {
    return std::max<std::size_t>(pattern_names[pattern].size() + gap, 5);
  };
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

std::string role_grid(std::span<const HeadProfile> heads, const TerminalStyle& style) {
  constexpr std::array<std::array<std::string_view, 3>, 8> roles{{{"induction", "I", "induction"},
                                                                  {"duplicate", "D", "duplicate token"},
                                                                  {"previous", "P", "previous token"},
                                                                  {"next", "N", "next token"},
                                                                  {"self", "S", "the token itself"},
                                                                  {"start", "f", "first token"},
                                                                  {"end", "e", "last token"},
                                                                  {"broad", "b", "broad"}}};
  Grid grid{"Roles"};
  std::vector<std::string> letters;
  for (const HeadProfile& head : heads) {
    const auto* role = std::ranges::find(roles, role_of(head), [](const auto& names) { return names[0]; });
    letters.emplace_back(role == roles.end() ? "" : (*role)[1]);
    grid.add(head.id, role < roles.begin() + 5 ? 1 : 0);
  }
  std::string text =
      draw_grid(grid, style, [&](auto layer, auto head) { return letters[layer * grid.columns.size() + head]; });
  text += "\n";
  for (const auto& [name, letter, meaning] : roles) {
    if (std::ranges::count(letters, letter) == 0) continue;
    const std::size_t pattern = std::ranges::find(pattern_names, name) - pattern_names.begin();
    std::vector<HeadProfile> best;
    std::ranges::copy_if(heads, std::back_inserter(best), [&](const HeadProfile& head) {
      return pattern < pattern_names.size() && role_of(head) == pattern_names[pattern];
    });
    std::ranges::stable_sort(best, std::greater(), [&](const HeadProfile& head) { return head.shares[pattern]; });
    std::string line = fmt::format("{} {}", letter, meaning);
    for (std::size_t i = 0; i < std::min<std::size_t>(best.size(), 5); ++i)
      line += fmt::format("{} {}.{} ({:.0f}%)", i == 0 ? ":" : ",", best[i].id.layer, best[i].id.head,
                          100 * best[i].shares[pattern].value_or(0));
    text += paragraph(line, style.width);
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

std::string draw_report(const HeadReport& report, const TerminalStyle& style) {
  const int width = style.width;
  const bool has_losses = report.heads.front().loss_rise.has_value();
  std::string counts = report.pairs > 0
                           ? fmt::format("Pairs: {}. Target tokens: {}.", report.pairs, report.target_tokens)
                           : fmt::format("Tokens: {}.", report.tokens);
  if (report.loss) {
    counts +=
        fmt::format(" Loss: {:.3f} nats a token{}.", *report.loss,
                    report.pairs > 0 ? "" : fmt::format(", over {} predicted from the start", report.target_tokens));
  }
  std::string text = paragraph(counts, width);
  text += paragraph(fmt::format("Entropy is in bits, and each percentage is the head's mean weight on that place.{}",
                                has_losses ? " Loss is the rise when that head alone is ablated." : ""),
                    width);
  for (auto first = report.heads.begin(); first != report.heads.end();) {
    const auto last = std::find_if(first, report.heads.end(),
                                   [&](const HeadProfile& head) { return head.id.kind != first->id.kind; });
    text += table({first, last});
    first = last;
  }
  if (has_losses) text += most_missed(report.heads);
  return report.pairs > 0 ? text : text + role_grid(report.heads, style);
}

void add_report(SvgSheet& sheet, const HeadReport& report) {
  using enum HeadPattern;
  std::vector<Grid> grids;
  for (const AttentionKind kind : attention_kinds) {
    for (const HeadPattern pattern : {previous, next, duplicate, induction, aligned, start}) {
      Grid grid{fmt::format("{}: {}", name_of(kind), pattern_names[static_cast<int>(pattern)]), "mean weight"};
      for (const HeadProfile& head : report.heads) {
        if (const auto share = head.shares[static_cast<int>(pattern)]; share && head.id.kind == kind)
          grid.add(head.id, *share);
      }
      if (!grid.rows.empty()) grids.push_back(grid);
    }
  }
  sheet.add_caption(std::array<std::string, 1>{
      "Head roles: each head's mean attention weight on one kind of token, by layer and head"});
  sheet.add(grids);
}

std::string report_json(const HeadReport& report) {
  Json json{{report.pairs > 0 ? "pairs" : "tokens", report.pairs > 0 ? report.pairs : report.tokens}};
  if (report.loss) json.update({{"target_tokens", report.target_tokens}, {"loss", with_digits(*report.loss, 6)}});
  for (const HeadProfile& head : report.heads) json["heads"].push_back(profile_json(head));
  return compact_json(json) + '\n';
}

}  // namespace heed::inspect
