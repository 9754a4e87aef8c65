#include "train/tasks/translation/corpus/misalignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heed {

void MisalignmentCheck::add(const TextPair& pair) {
  constexpr std::size_t reach = 3;
  // What each pair takes off the evidence. Where lengths say nothing, as with labels, it keeps chance from adding up.
  constexpr double doubt = 0.3;
  ++pairs_;
  identical_ += pair.source == pair.target;
  const std::array lengths{std::log1p(pair.source.size()), std::log1p(pair.target.size())};
  recent_.push_back({lengths[0] - lengths_[0], lengths[1] - lengths_[1], pair.line});
  lengths_ = lengths;
  if (recent_.size() <= 2 * reach) return;

  const Step& here = recent_[reach];
  const double misfit = std::abs(here.source - here.target);
  for (Shift& shift : shifts_) {
    const double shifted = std::abs(here.source - recent_[reach + shift.lines].target);
    if (shift.evidence == 0) shift.start = here.line;
    shift.evidence = std::max(0.0, shift.evidence + (shifted < misfit) - (shifted > misfit) - doubt);
    if (shift.evidence <= shift.most_evidence) continue;
    shift.most_evidence = shift.evidence;
    shift.best_start = shift.start;
  }
  recent_.pop_front();
}

std::string MisalignmentCheck::same_sides() const {
  if (10 * identical_ < 9 * pairs_) return "";
  return fmt::format("source and target are the same text in {} of {} pairs; is one file or column given twice?",
                     identical_, pairs_);
}

std::string MisalignmentCheck::shifted_sides() const {
  const double enough = 4 + 2.5 * std::log(pairs_);
  // Where the sides first part, wrong shifts also fit better than none, but less well than the right one.
  const auto start_of = [&](const Shift& shift) { return shift.most_evidence > enough ? shift.best_start : SIZE_MAX; };
  const std::size_t start = start_of(std::ranges::min(shifts_, {}, start_of));
  if (start == SIZE_MAX) return "";
  const Shift found = std::ranges::max(
      shifts_, {}, [&](const Shift& shift) { return start_of(shift) < start + 100 ? shift.most_evidence : 0; });
  const int lines = std::abs(found.lines);
  return fmt::format(
      "from about line {} on, the sides seem to be shifted: by their lengths, a source fits the target {} line{} {}. "
      "Look there for a line that is missing or split in two",
      found.best_start, lines, lines == 1 ? "" : "s", found.lines > 0 ? "below" : "above");
}

}  // namespace heed
