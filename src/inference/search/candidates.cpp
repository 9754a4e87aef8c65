#include "inference/search/candidates.hpp"

#include <algorithm>
#include <cmath>

#include <heed/backend/hash.hpp>
#include <heed/nn/sampling.hpp>

#include "inference/search/stepper.hpp"

namespace heed::inference {
namespace {

/// The streaming top-k costs more than in step with its k, so beyond this many whole rows of scores are ranked.
constexpr Index most_spare_tokens = 64;
/// Whole rows of scores are held for this many rows at a time.
constexpr Index rows_at_once = 128, pooled_rows_at_once = 32;

/// What a row has written, as far as the settings ask.
Tokens written_by(const Row& row, const SearchSettings& settings) {
  Tokens tokens;
  if (settings.continues_prompt) tokens.assign(row.goal->prompt.begin(), row.goal->prompt.end());
  tokens.insert(tokens.end(), row.tokens.begin(), row.tokens.end());
  return tokens;
}

Tokens distinct(Tokens tokens) {
  std::sort(tokens.begin(), tokens.end());
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  return tokens;
}

Tokens banned_for(const Row& row, const SearchSettings& settings) {
  Tokens banned = settings.suppressed;
  if (std::ssize(row.tokens) < settings.min_length)
    banned.insert(banned.end(), settings.end_tokens.begin(), settings.end_tokens.end());
  if (settings.no_repeat_ngram == 0) return banned;
  // A token would repeat an n-gram if it has already followed the row's last n - 1 tokens.
  const Tokens written = written_by(row, settings);
  for (Index before = settings.no_repeat_ngram - 1, at = before; at < std::ssize(written); ++at) {
    if (std::equal(written.end() - before, written.end(), written.begin() + at - before)) banned.push_back(written[at]);
  }
  return distinct(std::move(banned));
}

Tokens penalised_for(const Row& row, const SearchSettings& settings) {
  Tokens written = written_by(row, settings);
  if (settings.start) written.push_back(*settings.start);
  return distinct(std::move(written));
}

/// The scores of some rows' next tokens, under the settings' bans and penalty.
class NextTokens {
 public:
  NextTokens(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows, RowRange range)
      : stepper_(stepper), settings_(settings), range_(range) {
    for (const Row& row : rows.subspan(range.first, range.last - range.first)) {
      most_banned_ = std::max(most_banned_, std::ssize(banned_.emplace_back(banned_for(row, settings))));
      if (settings.repetition_penalty != 1) penalised_.push_back(penalised_for(row, settings));
    }
  }

  /// For every token. A banned one has minus infinity.
  Scores all() const {
    Scores scores = penalised_scores();
    if (most_banned_ == 0) return scores;
    return scatter_add<Vocab>(scores, listed(banned_, 0), where(listed(banned_, -1) >= 0, -HUGE_VALF, 0.0F));
  }

  Ranked best(Index count) const {
    count = std::min<Index>(count, settings_.vocabulary);
    if (!penalised_.empty() || most_banned_ > most_spare_tokens) return ranked(all(), count);
    // The streaming top-k never holds a row of logits. It is asked for a spare in place of each banned token.
    Ranked found = stepper_.likeliest(range_, std::min<Index>(count + most_banned_, settings_.vocabulary));
    if (most_banned_ == 0) return found;
    const auto each = repeat<"batch vocab -> batch vocab seq">(found.tokens, Seq(most_banned_));
    const Ranked kept = ranked(where(any<Seq>(each == listed(banned_, -1)), -HUGE_VALF, found.scores), count);
    return {gather<Vocab>(found.tokens, kept.tokens), kept.scores};
  }

 private:
  static Tensor<Token, Batch, Seq> listed(const std::vector<Tokens>& lists, Token padding) {
    return padded(std::vector<std::span<const Token>>(lists.begin(), lists.end()), padding);
  }

  /// As in `transformers`, the penalty applies to log probabilities in a beam, and otherwise to logits.
  Scores penalised_scores() const {
    const bool in_beam = settings_.beam > 1;
    const bool normalised = in_beam || (settings_.scored && penalised_.empty());
    Scores scores = normalised ? stepper_.log_probabilities(range_) : stepper_.logits(range_);
    if (penalised_.empty()) return scores;
    const auto tokens = listed(penalised_, 0);
    const auto old = gather<Vocab>(scores, tokens);
    const auto change = old * where(old < 0.0F, settings_.repetition_penalty, 1 / settings_.repetition_penalty) - old;
    const Scores changed = scatter_add<Vocab>(scores, tokens, where(listed(penalised_, -1) >= 0, change, 0.0F));
    return normalised || !settings_.scored ? changed : changed - log_sum_exp<Vocab>(scores);
  }

  Stepper& stepper_;
  const SearchSettings& settings_;
  RowRange range_;
  std::vector<Tokens> banned_, penalised_;  ///< by row
  Index most_banned_ = 0;
};

void add_if_allowed(const Candidate& candidate, std::vector<Candidate>& to) {
  if (!(candidate.log_probability < HUGE_VALF))
    throw Error("the model's probabilities are not numbers; its weights are damaged, or its training diverged");
  if (candidate.log_probability > -HUGE_VALF) to.push_back(candidate);
}

/// Each row of the range has as many of the tokens.
void add_by_row(RowRange range, const Tokens& tokens, const std::vector<float>& scores, std::vector<Candidate>& to) {
  const Index each = std::ssize(tokens) / (range.last - range.first);
  for (Index i = 0; i < std::ssize(tokens); ++i)
    add_if_allowed({static_cast<int>(range.first + i / each), tokens[i], scores[i]}, to);
}

}  // namespace

std::vector<Candidate> best_of_each_row(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows,
                                        int count) {
  std::vector<Candidate> candidates;
  for (Index first = 0; first < std::ssize(rows); first += rows_at_once) {
    const RowRange range{first, std::min(std::ssize(rows), first + rows_at_once)};
    const Ranked best = NextTokens(stepper, settings, rows, range).best(count);
    add_by_row(range, best.tokens.to_vector(), best.scores.to_vector(), candidates);
  }
  return candidates;
}

std::vector<Candidate> best_of_each_goal(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows,
                                         int count) {
  std::vector<Candidate> candidates;
  for (RowRange range; range.last < std::ssize(rows); range.first = range.last) {
    std::vector<float> so_far;
    while (range.last < std::min(std::ssize(rows), range.first + pooled_rows_at_once) &&
           rows[range.last].goal == rows[range.first].goal)
      so_far.push_back(static_cast<float>(rows[range.last++].log_probability));
    const auto as_one_row = [](const Scores& scores) -> Scores {
      return repeat<"vocab -> batch vocab">(
          rename<"(batch vocab) -> vocab">(rearrange<"batch vocab -> (batch vocab)">(scores)), Batch(1));
    };
    const Scores scores = NextTokens(stepper, settings, rows, range).all();
    const Scores totals = scores + Tensor<float, Batch>::from(so_far, Batch(so_far.size()));
    const Ranked best = ranked(as_one_row(totals), std::min<Index>(count, totals.size()));
    const std::vector<float> own = gather<Vocab>(as_one_row(scores), best.tokens).to_vector();
    for (std::size_t i = 0; const Token place : best.tokens.to_vector()) {
      add_if_allowed(
          {static_cast<int>(range.first) + place / settings.vocabulary, place % settings.vocabulary, own[i++]},
          candidates);
    }
  }
  return candidates;
}

std::vector<Candidate> draw_for_each_row(Stepper& stepper, const SearchSettings& settings, std::span<const Row> rows) {
  const nn::SampleOptions options{settings.temperature, settings.top_k, settings.top_p, settings.min_p};
  std::vector<Candidate> candidates;
  for (Index first = 0; first < std::ssize(rows); first += rows_at_once) {
    const RowRange range{first, std::min(std::ssize(rows), first + rows_at_once)};
    std::vector<double> numbers;
    for (Index i = range.first; i < range.last; ++i)
      numbers.push_back(detail::random_fraction(rows[i].goal->key, rows[i].tokens.size()));
    const auto uniform = Tensor<double, Batch>::from(numbers, Batch(numbers.size()));
    const NextTokens next(stepper, settings, rows, range);
    if (settings.scored && settings.top_k > 0 && settings.top_k < settings.vocabulary) {
      // The streaming top-k gives log probabilities without a softmax over whole rows.
      const Ranked best = next.best(settings.top_k);
      const auto drawn = nn::sample(best.scores, uniform, options);
      add_by_row(range, gather<Vocab>(best.tokens, drawn.classes).to_vector(), drawn.logits.to_vector(), candidates);
    } else {
      const auto drawn = nn::sample(next.all(), uniform, options);
      add_by_row(range, drawn.classes.to_vector(), drawn.logits.to_vector(), candidates);
    }
  }
  return candidates;
}

}  // namespace heed::inference
