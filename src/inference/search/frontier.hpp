// The partial translations of a batch, kept in step with a Stepper's rows.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "inference/search/search.hpp"

namespace heed {

/// Rows share their common beginnings in a tree, so extending one copies nothing. All have the same length, and those
/// of a sentence are neighbours. Buffers are reused from step to step.
class Frontier {
 public:
  struct Row {
    int origin = 0;  ///< the row of step 0 that it grew from
    int node = -1;
    double log_probability = 0;
  };

  /// Starts `copies` rows for each sentence. The repetition penalty applies to log probabilities `in_beam`, and else
  /// to logits.
  Frontier(Stepper& stepper, const SearchSettings& settings, int sentences, int copies, bool in_beam = false);

  int size() const { return static_cast<int>(rows_.size()); }
  const Row& operator[](int row) const { return rows_[row]; }
  /// The tokens in each row.
  int length() const { return length_; }

  /// Finds each row's `count` likeliest tokens among those allowed.
  void find_best(int count);
  /// Finds all of each row's allowed tokens.
  void find_all();
  /// What was found: best first after `find_best`, in no order after `find_all`, and then only those whose log
  /// probability is at least `floor`. Valid until the next call.
  std::span<Candidate> candidates(int row, float floor = -HUGE_VALF);

  /// The row and one more token, as a result.
  Found finish(int row, Candidate last) const;
  /// The row at its limit, where the last token is forced. It is complete if it would have ended anyway.
  Found force_last(int row);
  /// The row as it stands, as a result.
  Found cut(int row) const;
  /// Makes the row and one more token a row of the next step.
  void extend(int row, Candidate next);
  /// Goes on with the rows that `extend` made. False if there are none.
  bool advance();

 private:
  struct Node {
    Token token;
    int parent;
  };

  /// Moves the candidates that the row may take to the front, keeping their order, and counts them.
  int keep_allowed(int row, std::span<Candidate> candidates);
  void find_repeats(int node);
  void penalise_repetition();

  Stepper& stepper_;
  const SearchSettings& settings_;
  bool in_beam_;
  int length_ = 0;
  std::vector<Node> nodes_;
  std::vector<Row> rows_;
  std::vector<Row> next_rows_;
  std::vector<int> parents_;
  Tokens tokens_;
  Tokens repeats_;

  int spare_ = 0;   ///< candidates asked for beyond those needed, to stand in for forbidden ones
  int stride_ = 0;  ///< of the rows in `candidates_`
  std::vector<Candidate> candidates_;
  std::vector<int> kept_;
  std::vector<float> distribution_;
};

}  // namespace heed
