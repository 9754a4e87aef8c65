// Noticing that the two sides of a corpus are not each other's translations.
#pragma once

#include <array>
#include <deque>
#include <string>

#include "data/corpus.hpp"

namespace heed {

/// Sees each pair once, in constant memory.
class MisalignmentCheck {
 public:
  void add(const TextPair& pair);
  /// Each of these says what is probably wrong, or nothing.
  std::string same_sides() const;
  std::string shifted_sides() const;

 private:
  /// The logarithms of the sides' lengths, less those of the pair before, which leaves out the languages' own ratio.
  struct Step {
    double source, target;
    std::size_t line;
  };

  /// The stretch of pairs that most favours a shift, found by a cumulative sum (Page 1954).
  struct Shift {
    int lines;  ///< by which the targets come late
    double evidence = 0, most_evidence = 0;
    std::size_t start = 0, best_start = 0;
  };

  std::size_t pairs_ = 0, identical_ = 0;
  std::array<double, 2> lengths_{};
  std::deque<Step> recent_;
  std::array<Shift, 6> shifts_{{{1}, {-1}, {2}, {-2}, {3}, {-3}}};
};

}  // namespace heed
