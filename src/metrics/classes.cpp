#include "metrics/classes.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/words.hpp"

namespace heed {
namespace {

double percent(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::vector<double> mean_ranks(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end()), ranks(values.size());
  std::ranges::sort(sorted);
  std::ranges::transform(values, ranks.begin(), [&](double value) {
    const auto equal = std::ranges::equal_range(sorted, value);
    return static_cast<double>(equal.begin() - sorted.begin()) + static_cast<double>(equal.size()) / 2;
  });
  return ranks;
}

std::vector<std::string> answer_words(std::string_view answer) {
  std::string text = case_folded(answer);
  std::erase_if(text, [](unsigned char byte) { return byte < 0x80 && std::ispunct(byte) != 0; });
  std::vector<std::string> words;
  for (const std::string_view word : split_words(text)) {
    if (word != "a" && word != "an" && word != "the") words.emplace_back(word);
  }
  return words;
}

}  // namespace

double ClassCounts::precision() const { return percent(right, predicted); }
double ClassCounts::recall() const { return percent(right, support); }
double ClassCounts::f1() const { return percent(2 * right, predicted + support); }

ClassCounts summed(std::span<const ClassCounts> classes) {
  ClassCounts all;
  for (const auto& [right, predicted, support] : classes)
    all = {all.right + right, all.predicted + predicted, all.support + support};
  return all;
}

double macro_f1(std::span<const ClassCounts> classes) {
  double total = 0, count = 0;
  for (const ClassCounts& each : classes) {
    total += each.f1();
    count += each.predicted + each.support > 0 ? 1 : 0;
  }
  return total / std::max(count, 1.0);
}

AnswerMatch match_answer(std::string_view answer, std::span<const std::string> right) {
  AnswerMatch best;
  for (const std::string& each : right) {
    std::vector<std::string> ours = answer_words(answer), theirs = answer_words(each), shared;
    if (ours == theirs) return {100, true};
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    std::ranges::set_intersection(ours, theirs, std::back_inserter(shared));
    best.f1 = std::max(best.f1, ClassCounts{std::ssize(shared), std::ssize(ours), std::ssize(theirs)}.f1());
  }
  return best;
}

Moments moments_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

double pearson(std::span<const double> x, std::span<const double> y) {
  const Moments of_x = moments_of(x), of_y = moments_of(y);
  double products = 0;
  for (std::size_t i = 0; i < x.size(); ++i) products += (x[i] - of_x.mean) * (y[i] - of_y.mean);
  const double scale = of_x.deviation * of_y.deviation * static_cast<double>(x.size());
  return scale > 0 ? products / scale : 0;
}

double spearman(std::span<const double> x, std::span<const double> y) { return pearson(mean_ranks(x), mean_ranks(y)); }

}  // namespace heed
