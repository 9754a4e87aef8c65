// Running the model over a given pair, for its probability or its attention.
#include <heed/translator.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "inference/batches.hpp"
#include "inference/search_job.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Both sides together: enough for full-speed products, with activations that stay in cache.
constexpr std::size_t scoring_batch_tokens = 1024;

void require_short(const Tokens& tokens, std::string_view side, std::size_t limit, std::size_t pair = 0) {
  if (tokens.size() <= limit) return;
  throw PairTooLong(
      fmt::format("the {} has {} tokens, and the limit is {}; split it into sentences", side, tokens.size(), limit),
      pair);
}

/// Spares tokenizing megabytes whose start is far too long already.
void refuse_huge(std::string_view text, const TokenizerBase& tokenizer, std::string_view side, std::size_t limit,
                 std::size_t pair = 0) {
  for (std::size_t bytes = 16 * limits::tokens; bytes < text.size(); bytes *= 4) {
    if (tokenizer.encode(text.substr(0, bytes)).size() <= 2 * limit) continue;
    throw PairTooLong(fmt::format("the {} has {} bytes, and the limit is {} tokens; split it into sentences", side,
                                  text.size(), limit),
                      pair);
  }
}

/// The model's own tokens, which need not be those that the tokenizer would choose for the same text.
WordTokens with_words(Tokens tokens, std::string_view text, const TokenizerBase& tokenizer) {
  tokens.push_back(tokenizer.special().end);
  WordTokens result = tokenizer.encode_words(text);
  if (result.tokens == tokens) return result;
  const int last_word = static_cast<int>(split_words(text).size()) - 1;
  result.words.assign(tokens.size(), -1);
  for (int i = 0, word = -1; i + 1 < std::ssize(tokens); ++i) {
    if (i == 0 || tokenizer.starts_word(tokens[i])) ++word;
    result.words[i] = std::min(word, last_word);
  }
  result.tokens = std::move(tokens);
  return result;
}

std::vector<AttendedToken> describe(const WordTokens& text, const TokenizerBase& tokenizer, int prefix_words) {
  std::vector<AttendedToken> tokens(text.tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    tokens[i] = {tokenizer.spelling(text.tokens[i]), std::max(text.words[i] - prefix_words, -1), text.tokens[i]};
  }
  return tokens;
}

}  // namespace

std::vector<PairScore> Translator::score(std::span<const std::string> sources, std::span<const std::string> targets,
                                         const Conditions& conditions) const {
  if (sources.size() != targets.size()) {
    throw UsageError(fmt::format("cannot score {} sources against {} targets", sources.size(), targets.size()));
  }
  model_->check(conditions);
  const int limit = longest_side(model_->config, limits::tokens);
  const std::string prefix = model_->prefix(conditions);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    refuse_huge(sources[i], *model_->tokenizers.source, "source", limit, i);
    refuse_huge(targets[i], *model_->tokenizers.target, "target", limit, i);
  }
  std::vector<std::array<Tokens, 2>> sides(sources.size());
  model_->parallel_for_small(sides.size(), [&](std::size_t i) {
    sides[i] = {model_->tokenizers.source->encode(prefix + sources[i]), model_->tokenizers.target->encode(targets[i])};
  });
  std::vector<std::size_t> lengths(sides.size());
  for (std::size_t i = 0; i < sides.size(); ++i) {
    require_short(sides[i][0], "source", limit, i);
    require_short(sides[i][1], "target", limit, i);
    lengths[i] = 2 * std::max(sides[i][0].size(), sides[i][1].size());
  }

  const auto batches = form_batches(lengths, {scoring_batch_tokens, scoring_batch_tokens});
  std::vector<PairScore> scores(sides.size());
  model_->parallel_for(batches.size(), [&](std::size_t b) {
    std::vector<TokenPair> pairs;
    for (const std::size_t i : batches[b]) pairs.push_back({sides[i][0], sides[i][1], i});
    const std::vector<double> results = model_->engine.score(pairs, conditions.ablated);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      scores[pairs[i].id] = {results[i], static_cast<int>(pairs[i].target.size())};
  });
  return scores;
}

AttentionMaps Translator::attention(std::string_view source, const AttendOptions& options,
                                    const Conditions& conditions) const {
  const SearchJob job(*model_, options.search, conditions);
  const int limit = longest_side(model_->config, limits::attended_tokens);
  const TokenizerBase& reader = *model_->tokenizers.source;
  const TokenizerBase& writer = *model_->tokenizers.target;
  refuse_huge(source, reader, "source", limit);
  if (options.target) refuse_huge(*options.target, writer, "target", limit);
  const std::string& prefix = job.prefix();
  const std::string prefixed = prefix + std::string(source);
  const WordTokens input = reader.encode_words(prefixed);
  require_short(input.tokens, "source", limit);

  std::string text = options.target.value_or("");
  WordTokens output = writer.encode_words(text);
  bool cut_short = false;
  if (!options.target && !is_blank(source)) {
    Segment segment = job.make_segment(prefixed, 0, 0);
    segment.goal.max_length = std::min(segment.goal.max_length, limit - 1);
    job.run(std::array{&segment});
    cut_short = !segment.found.front().complete;
    text = writer.decode(segment.found.front().tokens);
    output = with_words(segment.found.front().tokens, text, writer);
  }
  require_short(output.tokens, "target", limit);

  AttentionMaps maps =
      model_->engine.attend({input.tokens, output.tokens}, options.norms, conditions.ablated, options.layers);
  maps.cut_short = cut_short;
  maps.source_text = source;
  maps.target_text = std::move(text);
  maps.source = describe(input, reader, static_cast<int>(split_words(prefix).size()));
  maps.target = describe(output, writer, 0);
  return maps;
}

}  // namespace heed
