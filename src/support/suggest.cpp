#include "support/suggest.hpp"

#include <algorithm>
#include <vector>

namespace heed {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string_view undashed(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of('-'), name.size()));
}

}  // namespace

std::string suggestion(std::string_view typed, std::span<const std::string> names) {
  typed = undashed(typed).substr(0, 64);
  const std::string* best = nullptr;
  std::size_t least = typed.size() > 4 ? 3 : 2;
  for (const std::string& name : names) {
    const std::string_view known = undashed(name);
    std::size_t distance = edit_distance(typed, known);
    // An abbreviation, or a longer name from another tool: --temp, --beam-size, --num-beams.
    const bool contained = typed.size() > 2 && (known.starts_with(typed) || typed.find(known) != typed.npos);
    if (contained) distance = std::min<std::size_t>(distance, typed.size() > 4 ? 2 : 1);
    if (distance < least) {
      least = distance;
      best = &name;
    }
  }
  return best == nullptr ? "" : "; did you mean " + *best + "?";
}

}  // namespace heed
