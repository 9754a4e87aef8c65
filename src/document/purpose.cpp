#include "document/purpose.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "document/characters.hpp"
#include "document/sentences.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

constexpr std::size_t most_pairs = 1000;
/// Only a line's start is read, which bounds the work.
constexpr std::size_t most_bytes = 4096;

/// Sums over the lines of one side.
struct SideCounts {
  double characters = 0, letters = 0, words = 0;
  std::vector<double> lengths;

  void add(std::string_view line) {
    const double before = characters;
    for (std::string_view word : split_words(line)) {
      // Spelled-out text, such as "w a l k", has no words of two letters.
      double spaced = 0, unspaced = 0;
      while (!word.empty()) {
        const char32_t code = take_character(word).code;
        ++characters;
        // Thai and its neighbours put no spaces between words either.
        const bool lacks_spaces =
            is_unspaced(code) || (code >= 0x0E00 && code < 0x10A0) || (code >= 0x1780 && code < 0x1800);
        if (is_letter(code) || category_of(code)[0] == 'M') ++(lacks_spaces ? unspaced : spaced);
      }
      letters += spaced + unspaced;
      words += (spaced > 1 ? 1 : 0) + unspaced / 2;
    }
    lengths.push_back(characters - before);
  }

  bool is_prose() const { return letters >= 0.7 * characters && words >= 2.5 * static_cast<double>(lengths.size()); }
};

/// Pearson's, of the lines' lengths.
double correlation(const SideCounts& a, const SideCounts& b) {
  const auto count = static_cast<double>(a.lengths.size());
  const auto covariance = [&](const SideCounts& x, const SideCounts& y) {
    double sum = 0;
    for (std::size_t i = 0; i < x.lengths.size(); ++i)
      sum += (x.lengths[i] - x.characters / count) * (y.lengths[i] - y.characters / count);
    return sum;
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b) + 1e-9);
}

}  // namespace

Purpose purpose_of(std::span<const std::string> sources, std::span<const std::string> targets) {
  if (sources.empty()) return Purpose::unknown;
  SideCounts source, target;
  std::size_t paragraphs = 0;
  for (std::size_t i = 0; i < sources.size(); i += sources.size() / most_pairs + 1) {
    const std::string_view line = std::string_view(sources[i]).substr(0, most_bytes);
    source.add(line);
    target.add(std::string_view(targets[i]).substr(0, most_bytes));
    paragraphs += std::ranges::count_if(split_sentences(line), has_letter) > 1 ? 1 : 0;
  }
  // Scripts differ in the characters that they take for a sentence, but seldom in the words.
  const bool are_alike = std::max(source.words, target.words) <= 2 * std::min(source.words, target.words);
  const bool translates = source.is_prose() && target.is_prose() && are_alike &&
                          4 * paragraphs <= source.lengths.size() && correlation(source, target) >= 0.6;
  return translates ? Purpose::translation : Purpose::other;
}

}  // namespace heed::document
