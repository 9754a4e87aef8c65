// An output that ends keeps its slot in the beam, so the beam narrows and the search is over when it is empty.
// Unlikely early endings therefore cannot stop the search before its best row has ended. Greedy search and sampling
// are beams of one.
#include "inference/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "inference/search/candidates.hpp"
#include "inference/search/stepper.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"

namespace heed::inference {
namespace {

/// A wider beam ranks the tokens of several rows together, as most of each row's own best would go unused.
constexpr int widest_top_k = 32;

/// What one goal has found so far.
class Beam {
 public:
  Beam(const SearchGoal& goal, const SearchSettings& settings) : goal_(&goal), settings_(&settings) {}

  /// The rows that it may still have.
  int width() const { return settings_->beam - static_cast<int>(found_.size()); }
  bool is_at_limit(const Row& row) const { return std::ssize(row.tokens) + 1 >= goal_->max_length; }

  /// Ends or extends its rows, from `first` up to `last`, with the best of their candidates.
  void step(std::vector<Row>& rows, int first, int last, std::span<Candidate> candidates, std::vector<Row>& next) {
    const bool at_limit = is_at_limit(rows[first]);
    if (at_limit && settings_->last) return force_last_token(rows, first, last, candidates);
    if (candidates.empty()) record(rows[first], Finish::length);

    // Among equals the earlier row comes first, and then the likelier, lower token.
    const auto order = [&](const Candidate& next_token) {
      const auto& [row, token, log_probability] = next_token;
      return std::tuple(-(rows[row].log_probability + log_probability), row, -log_probability, token);
    };
    // A text that has been found before takes no slot, so there are spare candidates: each row may end in one.
    int slots = width();
    const auto best =
        candidates.first(std::min<std::size_t>(candidates.size(), slots + (settings_->decode ? last - first : 0)));
    std::ranges::partial_sort(candidates, best.end(), {}, order);

    const std::ptrdiff_t before = std::ssize(next);
    for (const Candidate& candidate : best) {
      if (slots == 0) break;
      Row row = extended(rows, candidate);
      const Finish finish = settings_->ends(candidate.token)           ? Finish::end_token
                            : goal_->stops && goal_->stops(row.tokens) ? Finish::stop_string
                                                                       : Finish::length;
      const bool goes_on = finish == Finish::length && !at_limit;
      if (goes_on || record(row, finish)) --slots;
      if (goes_on) next.push_back(std::move(row));
    }
    while (std::ssize(next) > before && !can_win(next.back())) next.pop_back();
    if (goal_->on_settled && std::ssize(next) > before) report_settled(std::span(next).subspan(before));
  }

  std::vector<Found> results() && {
    found_.resize(std::min<std::size_t>(found_.size(), settings_->n_best));
    return std::move(found_);
  }

 private:
  Row extended(std::vector<Row>& rows, const Candidate& candidate) const {
    Row& parent = rows[candidate.row];
    Row row{goal_, candidate.row, {}, parent.log_probability + candidate.log_probability};
    // A row that has one child hands its tokens on, so a long text is not copied at every step.
    if (settings_->beam == 1) {
      row.tokens.swap(parent.tokens);
    } else {
      row.tokens.reserve(parent.tokens.size() + 1);
      row.tokens = parent.tokens;
    }
    row.tokens.push_back(candidate.token);
    return row;
  }

  /// A row is complete if it would have ended anyway.
  void force_last_token(std::vector<Row>& rows, int first, int last, std::span<const Candidate> candidates) {
    for (int row = first; row < last; ++row) {
      const auto best = std::ranges::find(candidates, row, &Candidate::row);
      const bool ends = best != candidates.end() && settings_->ends(best->token);
      record(extended(rows, ends ? *best : Candidate{row, *settings_->last, 0}),
             ends ? Finish::end_token : Finish::length);
    }
  }

  /// False if its text has been found before; the better of the two stays.
  bool record(const Row& row, Finish finish) {
    Found result{row.tokens, finish, row.log_probability,
                 penalised(row.log_probability, row.tokens.size(), settings_->length_penalty)};
    const auto is_ahead = [&](const Found& other) {
      return settings_->prefer_complete && other.complete() != result.complete() ? other.complete()
                                                                                 : other.score >= result.score;
    };
    bool is_new = true;
    if (settings_->decode) {
      const auto [entry, added] = texts_.try_emplace(settings_->decode(result.tokens), result.tokens);
      is_new = added;
      if (!is_new) {
        const auto twin = std::ranges::find(found_, entry->second, &Found::tokens);
        if (is_ahead(*twin)) return false;
        found_.erase(twin);
        entry->second = result.tokens;
      }
    }
    const auto position = std::ranges::partition_point(found_, is_ahead);
    found_.insert(position, std::move(result));
    return is_new;
  }

  /// Whether a row could enter the results if all its further tokens were certain, and it ended at the length that the
  /// penalty favours most.
  bool can_win(const Row& row) const {
    if (std::ssize(found_) < settings_->n_best) return true;
    const double length_penalty = settings_->length_penalty;
    const double kindest = length_penalty > 0 ? goal_->max_length : static_cast<double>(row.tokens.size() + 1);
    return row.log_probability >= found_[settings_->n_best - 1].score * std::pow(kindest, length_penalty);
  }

  void report_settled(std::span<const Row> rows) {
    const std::span<const Token> tokens = rows.front().tokens;
    std::size_t shared = tokens.size();
    const auto compare = [&](const Tokens& other) {
      const auto rest = tokens.first(shared).subspan(settled_);
      shared = std::ranges::mismatch(rest, std::span(other).subspan(settled_)).in1 - tokens.begin();
    };
    for (const Row& row : rows) compare(row.tokens);
    for (int i = 0; i < std::min<int>(settings_->n_best, static_cast<int>(found_.size())); ++i)
      compare(found_[i].tokens);
    if (std::exchange(settled_, shared) < shared) goal_->on_settled(tokens.first(shared));
  }

  const SearchGoal* goal_;
  const SearchSettings* settings_;
  std::vector<Found> found_;
  std::map<std::string, Tokens> texts_;  ///< the tokens of each text in `found_`
  std::size_t settled_ = 0;
};

class Search {
 public:
  Search(Stepper& stepper, std::span<const SearchGoal> goals, const SearchSettings& settings)
      : stepper_(stepper), goals_(goals), settings_(settings) {
    std::vector<std::span<const Token>> prompts;
    for (const SearchGoal& goal : goals) {
      beams_.emplace_back(goal, settings);
      rows_.push_back({&goal});
      prompts.push_back(goal.prompt);
    }
    stepper.start(prompts);
    if (settings.drafts && settings.beam == 1 && goals.size() == 1) stepper.allow_drafts();
  }

  std::vector<std::vector<Found>> run() && {
    while (step()) {
      std::vector<int> parents(rows_.size());
      Tokens tokens(rows_.size());
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        parents[i] = rows_[i].parent;
        tokens[i] = rows_[i].tokens.back();
      }
      stepper_.advance(parents, tokens);
    }
    std::vector<std::vector<Found>> results;
    results.reserve(beams_.size());
    for (Beam& beam : beams_) results.push_back(std::move(beam).results());
    return results;
  }

 private:
  Beam& beam_of(const Row& row) { return beams_[row.goal - goals_.data()]; }

  std::vector<Candidate> next_tokens() {
    if (settings_.first && rows_.front().tokens.empty()) {
      std::vector<Candidate> forced(rows_.size());
      for (int row = 0; row < std::ssize(rows_); ++row) forced[row] = {row, *settings_.first, 0};
      return forced;
    }
    if (settings_.temperature > 0) return draw_for_each_row(stepper_, settings_, rows_);
    int widest = 0;
    bool forces_last = false;
    for (const Row& row : rows_) {
      widest = std::max(widest, beam_of(row).width());
      forces_last |= settings_.last && beam_of(row).is_at_limit(row);
    }
    if (widest > widest_top_k && !forces_last) return best_of_each_goal(stepper_, settings_, rows_, 2 * widest);
    return best_of_each_row(stepper_, settings_, rows_, widest + (settings_.decode ? 1 : 0));
  }

  /// False if no row goes on.
  bool step() {
    std::vector<Candidate> candidates = next_tokens();
    std::vector<Row> next;
    auto rest = candidates.begin();
    for (int first = 0, last = 0; first < std::ssize(rows_); first = last) {
      while (last < std::ssize(rows_) && rows_[last].goal == rows_[first].goal) ++last;
      const auto end = std::find_if(rest, candidates.end(), [&](const Candidate& each) { return each.row >= last; });
      beam_of(rows_[first]).step(rows_, first, last, {rest, end}, next);
      rest = end;
    }
    rows_ = std::move(next);
    return !rows_.empty();
  }

  Stepper& stepper_;
  std::span<const SearchGoal> goals_;
  const SearchSettings& settings_;
  std::vector<Beam> beams_;  ///< by goal
  std::vector<Row> rows_;
};

}  // namespace

void validate(const SearchSettings& settings) {
  require_range("the n-best count", settings.n_best, 1, limits::beam);
  require_range("the beam", settings.beam, 1, limits::beam);
  require_range("the length penalty", settings.length_penalty, -limits::length_penalty, limits::length_penalty);
  require_range("the n-gram size", settings.no_repeat_ngram, 0, limits::tokens);
  require_range("the repetition penalty", settings.repetition_penalty,
                static_cast<float>(1 / limits::repetition_penalty), limits::repetition_penalty);
  require_range("the temperature", settings.temperature, 0, limits::highest_temperature);
  require_range("top-p", settings.top_p, 0, 1);
  require_range("min-p", settings.min_p, 0, 1);
  if (settings.top_k < 0) throw UsageError("top-k cannot be negative");
  if (settings.temperature > 0 && settings.beam > 1)
    throw UsageError("sampling uses no beam; leave out the beam, or the options for sampling");
  if (settings.n_best > settings.beam)
    throw UsageError(
        fmt::format("a beam of {} cannot give the {} best; widen the beam", settings.beam, settings.n_best));
}

double penalised(double log_probability, std::size_t length, double length_penalty) {
  return log_probability / std::pow(std::max<std::size_t>(length, 1), length_penalty);
}

std::vector<std::vector<Found>> search(Stepper& stepper, std::span<const SearchGoal> goals,
                                       const SearchSettings& settings) {
  return Search(stepper, goals, settings).run();
}

}  // namespace heed::inference
