#include "text/metrics/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "text/tokenize/vocabulary.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

constexpr std::array<std::string_view, 3> bleu_tokenizer_names{"13a", "none", "char"};

/// A line as a string of symbols: its characters, or a number for each word.
using Symbols = std::u32string;

struct Overlap {
  std::size_t hypothesis = 0;
  std::size_t reference = 0;
  std::size_t matches = 0;

  void operator+=(const Overlap& other) {
    hypothesis += other.hypothesis;
    reference += other.reference;
    matches += other.matches;
  }
};

std::vector<std::u32string_view> sorted_ngrams(std::u32string_view symbols, std::size_t order) {
  std::vector<std::u32string_view> ngrams;
  for (std::size_t i = 0; i + order <= symbols.size(); ++i) ngrams.push_back(symbols.substr(i, order));
  std::ranges::sort(ngrams);
  return ngrams;
}

Overlap overlap(const Symbols& hypothesis, const Symbols& reference, std::size_t order) {
  const auto found = sorted_ngrams(hypothesis, order);
  const auto wanted = sorted_ngrams(reference, order);
  std::vector<std::u32string_view> common;
  std::ranges::set_intersection(found, wanted, std::back_inserter(common));
  return {found.size(), wanted.size(), common.size()};
}

/// sacreBLEU splits as Python does, which takes the four information separators for white space too.
std::string with_plain_separators(std::string line) {
  std::ranges::replace_if(
      line, [](char byte) { return byte >= '\x1c' && byte <= '\x1f'; }, ' ');
  return line;
}

Symbols characters(const std::string& line) {
  const std::string text = with_plain_separators(line);
  Symbols symbols;
  for (std::string_view rest = text; !rest.empty();)
    if (const char32_t code = take_character(rest).code; !is_space(code)) symbols += code;
  return symbols;
}

/// Puts spaces into each pair of bytes that `matches`, as a regular expression would: from the left, without overlap.
template <class Matches>
std::string space_pairs(std::string_view text, bool space_before, const Matches& matches) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 < text.size() && matches(text[i], text[i + 1])) {
      result +=
          space_before ? std::string{' ', text[i], ' ', text[i + 1]} : std::string{text[i], ' ', text[i + 1], ' '};
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

/// The rules of mteval-v13a, which WMT uses.
std::string spaced_13a(std::string line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> replacements{
      {{"<skipped>", ""}, {"-\n", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}};
  for (const auto& [from, to] : replacements) line = replace_all(line, from, to);

  constexpr std::string_view always_apart = "{|}~[\\]^_`!\"#$%&()*+:;<=>?@/";
  std::string text = " ";
  for (const char byte : line)
    text += always_apart.find(byte) == std::string_view::npos ? std::string{byte} : std::string{' ', byte, ' '};
  text += ' ';

  const auto digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  const auto stop = [](char byte) { return byte == '.' || byte == ','; };
  text = space_pairs(text, false, [&](char a, char b) { return !digit(a) && stop(b); });
  text = space_pairs(text, true, [&](char a, char b) { return stop(a) && !digit(b); });
  return space_pairs(text, false, [&](char a, char b) { return digit(a) && b == '-'; });
}

Symbols bleu_symbols(const std::string& line, BleuTokenizer tokenizer, TextMap<char32_t>& numbers) {
  if (tokenizer == BleuTokenizer::character) return characters(line);
  const std::string text = with_plain_separators(tokenizer == BleuTokenizer::v13a ? spaced_13a(line) : line);
  Symbols symbols;
  for (const std::string_view word : split_words(text))
    symbols += numbers.try_emplace(std::string(word), static_cast<char32_t>(numbers.size())).first->second;
  return symbols;
}

double ratio(std::size_t part, std::size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

void require_aligned(std::span<const std::string> hypotheses, std::span<const std::string> references) {
  if (hypotheses.size() != references.size())
    throw Error(
        fmt::format("{} translations cannot be scored against {} references", hypotheses.size(), references.size()));
}

}  // namespace

BleuTokenizer parse_bleu_tokenizer(std::string_view name) {
  const auto* const found = std::ranges::find(bleu_tokenizer_names, name);
  if (found == bleu_tokenizer_names.end())
    throw UsageError(fmt::format("--tokenize takes 13a, none or char, not '{}'", name));
  return static_cast<BleuTokenizer>(found - bleu_tokenizer_names.begin());
}

Bleu bleu(std::span<const std::string> hypotheses, std::span<const std::string> references, BleuTokenizer tokenizer) {
  require_aligned(hypotheses, references);
  Bleu result;
  std::array<Overlap, 4> totals{};
  TextMap<char32_t> numbers;
  for (std::size_t i = 0; i < hypotheses.size(); ++i) {
    const Symbols hypothesis = bleu_symbols(hypotheses[i], tokenizer, numbers);
    const Symbols reference = bleu_symbols(references[i], tokenizer, numbers);
    for (std::size_t n = 0; n < totals.size(); ++n) totals[n] += overlap(hypothesis, reference, n + 1);
  }
  const std::size_t length = result.hypothesis_length = totals[0].hypothesis;
  const std::size_t wanted = result.reference_length = totals[0].reference;
  result.brevity_penalty = length >= wanted ? 1 : length == 0 ? 0 : std::exp(1 - ratio(wanted, length));
  if (totals[0].matches == 0) return result;

  double product = 1;
  double smoothed_matches = 1;  // each order without a match counts half as much as the one before
  for (std::size_t n = 0; n < totals.size(); ++n) {
    if (totals[n].hypothesis == 0) return result;
    const double matches = totals[n].matches > 0 ? static_cast<double>(totals[n].matches) : smoothed_matches /= 2;
    result.precisions[n] = 100 * matches / static_cast<double>(totals[n].hypothesis);
    product *= result.precisions[n];
  }
  result.score = result.brevity_penalty * std::pow(product, 1.0 / totals.size());
  return result;
}

double chrf(std::span<const std::string> hypotheses, std::span<const std::string> references) {
  require_aligned(hypotheses, references);
  std::array<Overlap, 6> totals{};
  for (std::size_t i = 0; i < hypotheses.size(); ++i) {
    const Symbols hypothesis = characters(hypotheses[i]);
    const Symbols reference = characters(references[i]);
    // An order that the reference is too short for does not count against the hypothesis.
    for (std::size_t n = 0; n < std::min(totals.size(), reference.size()); ++n)
      totals[n] += overlap(hypothesis, reference, n + 1);
  }
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const Overlap& total : totals) {
    if (total.hypothesis == 0) continue;
    precision += ratio(total.matches, total.hypothesis);
    recall += ratio(total.matches, total.reference);
    ++orders;
  }
  constexpr double beta_squared = 4;
  return recall == 0 ? 0 : 100 * (1 + beta_squared) * precision * recall / (beta_squared * precision + recall) / orders;
}

double exact_match(std::span<const std::string> hypotheses, std::span<const std::string> references) {
  require_aligned(hypotheses, references);
  std::size_t equal = 0;
  for (std::size_t i = 0; i < hypotheses.size(); ++i)
    equal += clean_text(hypotheses[i]) == clean_text(references[i]) ? 1 : 0;
  return equal == 0 ? 0 : 100 * ratio(equal, hypotheses.size());
}

std::string bleu_settings(BleuTokenizer tokenizer) {
  return fmt::format("nrefs:1|case:mixed|eff:no|tok:{}|smooth:exp",
                     bleu_tokenizer_names.at(static_cast<std::size_t>(tokenizer)));
}

std::string chrf_settings() { return "nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no"; }

}  // namespace heed
