#include "document/source_words.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/alignment/soft.hpp"
#include "document/characters.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

/// For each word of `text`, its first token and the one after its last. The tokens are the `count` of `prefix + text`
/// that are neither the prefix's nor the end token.
std::vector<std::pair<Index, Index>> token_ranges(const PipelineTokenizer& tokenizer, const std::string& prefix,
                                                  std::string_view text, Index count) {
  const std::vector<std::string_view> words = split_into_words(text);
  std::vector<std::pair<Index, Index>> ranges(words.size());
  const Index skipped = std::ssize(tokenizer.encode(prefix));
  Index begin = 0;
  for (std::size_t i = 0; i < words.size() && count > 0; ++i) {
    const Tokens so_far = tokenizer.encode(prefix + std::string(text.begin(), words[i].end()));
    const Index end = std::clamp<Index>(std::ssize(so_far) - skipped, 1, count);
    ranges[i] = {std::min(begin, end - 1), end};
    begin = end;
  }
  return ranges;
}

/// For each token of `target` but its end token, the weight that it gives each source word.
std::vector<std::vector<float>> attended_words(const SourceWords& words, const Tokens& target) {
  const PipelineTokenizer& tokenizer = *words.model->tokenizers.source;
  const Tokens source = tokenizer.encode(words.prefix + std::string(words.source));
  const std::size_t skipped = std::min(source.size(), tokenizer.encode(words.prefix).size()) - 1;
  const auto keys = static_cast<Index>(source.size() - 1 - skipped);
  const auto ranges = token_ranges(tokenizer, words.prefix, words.source, keys);
  const std::vector<float> weights = inspect::soft_alignment(words.model, source, target, skipped);
  std::vector<std::vector<float>> rows(target.size() - 1);
  for (Index query = 0; query < std::ssize(rows); ++query) {
    const auto row = weights.begin() + query * keys;
    for (const auto& [first, last] : ranges) rows[query].push_back(std::accumulate(row + first, row + last, 0.0F));
  }
  return rows;
}

}  // namespace

WordAlignment SourceWords::align(std::string_view translation) const {
  const Tokens tokens = model->tokenizers.target->encode(translation);
  const std::vector<std::vector<float>> attended = attended_words(*this, tokens);
  const std::vector<std::string_view> from = split_into_words(source), to = split_into_words(translation);
  WordAlignment alignment;
  for (const auto& [first, last] : token_ranges(*model->tokenizers.target, "", translation, std::ssize(attended))) {
    std::vector<float>& row = alignment.emplace_back(from.size());
    for (Index token = first; token < last; ++token)
      std::ranges::transform(row, attended[token], row.begin(), std::plus());
    // Squares favour the word that has most of the weight.
    const float total = std::inner_product(row.begin(), row.end(), row.begin(), 1e-9F);
    for (float& weight : row) weight *= weight / total;
  }

  // What is spelled alike, and occurs once on each side, was copied.
  for (std::size_t s = 0; s < from.size(); ++s) {
    const bool is_short_word = from[s].size() < 4 && is_lower(last_code(from[s]));
    if (is_short_word || std::ranges::count(from, from[s]) != 1 || std::ranges::count(to, from[s]) != 1) continue;
    for (std::vector<float>& row : alignment) row[s] = 0;
    std::vector<float>& copy = alignment[std::ranges::find(to, from[s]) - to.begin()];
    std::ranges::fill(copy, 0);
    copy[s] = 1;
  }
  return alignment;
}

std::string SourceWords::decode(const Tokens& translation, bool& is_whole) const {
  const PipelineTokenizer& tokenizer = *model->tokenizers.target;
  const Token unknown = tokenizer.special().unknown;
  std::string text = tokenizer.decode(translation);
  if (std::ranges::count(translation, unknown) == 0) return text;

  Tokens ended = translation;
  ended.push_back(tokenizer.special().end);
  const std::vector<std::string_view> words = split_into_words(source);
  const std::vector<std::vector<float>> attended = attended_words(*this, ended);
  const auto likeliest_word = [&](std::size_t token) {
    std::vector<float> weights = attended[token];
    for (std::size_t i = 0; i < words.size(); ++i)
      weights[i] *= has_letter(words[i]) || is_digit(first_code(words[i])) ? 1.0F : 1e-3F;
    return std::ranges::max_element(weights) - weights.begin();
  };
  // From the end, so that the text before each stays as it is. Tokenizers print an unknown token or leave it out.
  for (std::size_t i = translation.size(); i-- > 0;) {
    if (translation[i] != unknown) continue;
    const auto decoded = [&](std::size_t count) {
      return std::string(trim(tokenizer.decode(std::span(translation).first(count))));
    };
    const std::string before = decoded(i), with = decoded(i + 1);
    const bool is_spaced = (i > 0 && tokenizer.spelling(ended[i - 1]) == "▁") ||
                           (with.size() > before.size() && with[before.size()] == ' ');
    const bool opens = is_spaced || !is_word_character(last_code(before));
    const bool closes =
        tokenizer.starts_word(ended[i + 1]) || !is_word_character(first_code(tokenizer.spelling(ended[i + 1])));
    if (!opens || !closes || !text.starts_with(with) || !with.starts_with(before)) {
      is_whole = false;
      continue;
    }
    text.replace(before.size(), with.size() - before.size(),
                 (is_spaced && !before.empty() ? " " : "") + std::string(words[likeliest_word(i)]));
  }
  return text;
}

}  // namespace heed::document
