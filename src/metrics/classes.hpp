// Scores of predicted classes and numbers, as scikit-learn and SciPy compute them, and of answers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace heed {

/// Of one class. The scores are in percent, and 0 where they would divide by zero.
struct ClassCounts {
  std::int64_t right = 0, predicted = 0, support = 0;

  double precision() const;
  double recall() const;
  double f1() const;
};

ClassCounts summed(std::span<const ClassCounts> classes);
/// Over the classes that occur or are predicted.
double macro_f1(std::span<const ClassCounts> classes);

/// Both are 0 if a side is constant. Equal values share their mean rank.
double pearson(std::span<const double> x, std::span<const double> y);
double spearman(std::span<const double> x, std::span<const double> y);

struct AnswerMatch {
  double f1 = 0;  ///< of the words, in percent
  bool is_exact = false;
};

/// SQuAD's scores, which ignore case, ASCII punctuation and English articles. Each is the best over the right answers.
AnswerMatch match_answer(std::string_view answer, std::span<const std::string> right);

struct Moments {
  double mean = 0, deviation = 0;
};

Moments moments_of(std::span<const double> values);

}  // namespace heed
