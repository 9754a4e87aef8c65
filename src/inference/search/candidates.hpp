// The tokens that rows may take next. Bans, penalties and draws are applied where the logits lie, and only the
// candidates are read back.
#pragma once

#include <span>
#include <vector>

#include "inference/search/search.hpp"

namespace heed::inference {

/// An output under way. The rows of a search have one length, and those of a goal are neighbours.
struct Row {
  const SearchGoal* goal = nullptr;
  int parent = 0;  ///< its row in the step before
  Tokens tokens{};
  double log_probability = 0;
};

struct Candidate {
  int row = 0;
  Token token = 0;
  float log_probability = 0;
};

// Candidates come in the order of their rows' goals. A row that the settings leave no token has none.

/// The `count` likeliest of each row, best first.
std::vector<Candidate> best_of_each_row(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows,
                                        int count);

/// At least the `count` that make the likeliest outputs for each goal. For a wide beam that is far fewer than `count`
/// for each row.
std::vector<Candidate> best_of_each_goal(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows,
                                         int count);

/// One for each row, which depends on its goal's key and its length.
std::vector<Candidate> draw_for_each_row(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows);

}  // namespace heed::inference
