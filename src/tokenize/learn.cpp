#include "tokenize/learn.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <heed/error.hpp>

#include "support/words.hpp"
#include "tokenize/older_kinds.hpp"
#include "tokenize/sentencepiece/piece_trainer.hpp"

namespace heed {
namespace {

void require_size(const TokenizerOptions& options, int minimum) {
  if (options.size == 0 || options.size >= minimum) return;
  throw UsageError(
      fmt::format("a {} vocabulary of {} is too small for this text; the minimum is {}: raise --vocab-size",
                  tokenizer_name(options.kind), options.size, minimum));
}

std::u32string_view kept_spaces(const TokenizerOptions& options) {
  return options.keeps_no_break_spaces ? no_break_spaces : U"";
}

/// Those that occur at least `least` times, the most frequent first.
std::vector<std::string> frequent_units(const TextMap<std::int64_t>& counts, int least) {
  std::vector<std::pair<std::int64_t, std::string_view>> ranked;
  for (const auto& [unit, count] : counts)
    if (count >= least) ranked.emplace_back(-count, unit);
  std::ranges::sort(ranked);
  std::vector<std::string> units;
  units.reserve(ranked.size());
  for (const auto& entry : ranked) units.emplace_back(entry.second);
  return units;
}

std::shared_ptr<const PipelineTokenizer> learn_word_level(std::span<const std::string> lines,
                                                          const TokenizerOptions& options) {
  const bool words = options.kind == TokenizerKind::word;
  TextMap<std::int64_t> counts;
  for (const std::string& line : lines) {
    const std::string clean = clean_text_keeping(line, kept_spaces(options));
    for (const std::string_view unit : split_units(options.kind, clean)) ++counts[std::string(unit)];
  }
  const int least = words ? options.min_frequency : 1;
  std::vector<std::string> spellings = frequent_units(counts, least);
  if (spellings.empty())
    throw Error(fmt::format("no word occurs {} times in the text; use more text, or --tokenizer bpe or char", least));

  const std::vector specials{unknown_spelling, padding_spelling, start_spelling, end_spelling};
  require_size(options, static_cast<int>(specials.size() + (words ? 1 : spellings.size())));
  spellings.insert(spellings.begin(), specials.size(), {});
  std::ranges::copy(specials, spellings.begin());
  spellings.resize(std::min<std::size_t>(spellings.size(), options.size > 0 ? options.size : max_vocabulary_size));

  const auto kept = [&](std::string_view unit) { return counts.find(unit)->second >= least; };
  const auto end = static_cast<Token>(specials.size() - 1);
  TokenizerFiles files{{tokenizer_json_name, write_tokenizer_json(options.kind, spellings, end)}};
  Spacing spacing = words ? Spacing::learn(lines, kept) : Spacing();
  if (words) files.emplace(spacing_name, spacing.table());
  return word_level_tokenizer(options.kind, std::move(spellings), std::move(spacing), std::move(files));
}

/// The number of distinct words grows about as the square root of the text.
int suitable_size(const PieceTrainer& trainer) {
  const double merged_pieces = std::min(32'000.0, 8 * std::sqrt(static_cast<double>(trainer.word_count())));
  return trainer.minimum_size() + static_cast<int>(merged_pieces);
}

std::shared_ptr<const PipelineTokenizer> learn_subwords(std::span<const std::string> lines,
                                                        const TokenizerOptions& options) {
  const PieceTrainer trainer(options.kind, lines, kept_spaces(options));
  require_size(options, trainer.minimum_size());
  const int size = options.size > 0 ? std::min(options.size, max_vocabulary_size) : suitable_size(trainer);
  return subword_tokenizer(options.kind, PieceModel(trainer.train(size)));
}

}  // namespace

TokenizerKind parse_tokenizer_kind(std::string_view name) {
  for (const auto kind : {TokenizerKind::word, TokenizerKind::character, TokenizerKind::bpe, TokenizerKind::unigram})
    if (name == tokenizer_name(kind)) return kind;
  throw UsageError(fmt::format("there is no tokenizer '{}'; choose word, char, bpe or unigram", name));
}

std::shared_ptr<const PipelineTokenizer> learn_tokenizer(std::span<const std::string> lines,
                                                         const TokenizerOptions& options) {
  if (std::ranges::all_of(lines, is_blank)) throw Error("there is no text to learn a vocabulary from");
  const bool subwords = options.kind == TokenizerKind::bpe || options.kind == TokenizerKind::unigram;
  auto tokenizer = subwords ? learn_subwords(lines, options) : learn_word_level(lines, options);
  if (tokenizer->size() < options.size && options.warn)
    options.warn(fmt::format("the text is too small for a {} vocabulary of {}, so it shrinks to {}",
                             tokenizer_name(options.kind), options.size, tokenizer->size()));
  return tokenizer;
}

}  // namespace heed
