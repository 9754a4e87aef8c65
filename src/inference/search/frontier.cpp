#include "inference/search/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace heed {
namespace {

bool holds(const Tokens& sorted, Token token) { return std::binary_search(sorted.begin(), sorted.end(), token); }

float log_sum_exp_of(std::span<const float> scores) {
  const float top = std::ranges::max(scores);
  double sum = 0;
  for (const float score : scores) sum += std::exp(score - top);
  return top + static_cast<float>(std::log(sum));
}

}  // namespace

void copy_best(std::span<const float> scores, int vocabulary, int count, std::span<Candidate> out) {
  std::vector<Candidate> all(vocabulary);
  for (std::size_t row = 0; row < scores.size() / vocabulary; ++row) {
    for (Token token = 0; token < vocabulary; ++token) all[token] = {token, scores[row * vocabulary + token]};
    std::ranges::partial_sort_copy(all, out.subspan(row * count, count), [](Candidate a, Candidate b) {
      return a.log_probability != b.log_probability ? a.log_probability > b.log_probability : a.token < b.token;
    });
  }
}

double penalised(double log_probability, int length, double length_penalty) {
  return log_probability / std::pow(std::max(length, 1), length_penalty);
}

Frontier::Frontier(Stepper& stepper, const SearchSettings& settings, int sentences, int copies, bool in_beam)
    : stepper_(stepper), settings_(settings), in_beam_(in_beam) {
  for (int row = 0; row < sentences * copies; ++row) {
    rows_.push_back({.origin = row});
    parents_.push_back(row / copies);
  }
  stepper_.start(parents_);
  parents_.clear();
}

/// A forbidden token is seldom among the best, so it is cheaper to ask again when one is than always to ask for more.
void Frontier::find_best(int count) {
  settings_.repetition_penalty == 1 ? distribution_.clear() : find_all();
  kept_.resize(rows_.size());
  for (;; spare_ = 2 * spare_ + 2) {
    stride_ = std::min(count + spare_, settings_.vocabulary);
    candidates_.resize(rows_.size() * stride_);
    distribution_.empty() ? stepper_.best(stride_, candidates_)
                          : copy_best(distribution_, settings_.vocabulary, stride_, candidates_);
    bool enough = true;
    for (int row = 0; row < size(); ++row) {
      kept_[row] = std::min(count, keep_allowed(row, std::span(candidates_).subspan(row * stride_, stride_)));
      enough = enough && kept_[row] == count;
    }
    if (enough || stride_ == settings_.vocabulary) break;
  }
  distribution_.clear();
}

void Frontier::find_all() {
  distribution_.resize(rows_.size() * settings_.vocabulary);
  settings_.repetition_penalty == 1 || in_beam_ ? stepper_.distribution(distribution_) : stepper_.logits(distribution_);
  if (settings_.repetition_penalty != 1) penalise_repetition();
}

void Frontier::penalise_repetition() {
  for (int row = 0; row < size(); ++row) {
    const auto scores =
        std::span(distribution_).subspan(static_cast<std::size_t>(row) * settings_.vocabulary, settings_.vocabulary);
    const float normaliser = in_beam_ ? 0 : log_sum_exp_of(scores);
    Tokens written = cut(row).tokens;
    if (settings_.start) written.push_back(*settings_.start);
    for (const Token token : std::set(written.begin(), written.end()))
      scores[token] *= scores[token] < 0 ? settings_.repetition_penalty : 1 / settings_.repetition_penalty;
    for (float& score : scores) score -= normaliser;
  }
}

std::span<Candidate> Frontier::candidates(int row, float floor) {
  if (length_ == 0 && settings_.first) return candidates_ = {{*settings_.first, 0}};
  if (distribution_.empty()) return std::span(candidates_).subspan(row * stride_, kept_[row]);
  const std::size_t first = static_cast<std::size_t>(row) * settings_.vocabulary;
  candidates_.clear();
  for (Token token = 0; token < settings_.vocabulary; ++token) {
    if (!(distribution_[first + token] < floor)) candidates_.push_back({token, distribution_[first + token]});
  }
  return std::span(candidates_).first(keep_allowed(row, candidates_));
}

int Frontier::keep_allowed(int row, std::span<Candidate> candidates) {
  find_repeats(rows_[row].node);
  int kept = 0;
  for (const Candidate candidate : candidates) {
    if (std::isnan(candidate.log_probability)) {
      throw Error("the model's probabilities are not numbers; its weights are damaged, or its training diverged");
    }
    const bool forbidden = (settings_.ends(candidate.token) && length_ < settings_.min_length) ||
                           holds(settings_.suppressed, candidate.token) || holds(repeats_, candidate.token);
    if (!forbidden) candidates[kept++] = candidate;
  }
  return kept;
}

/// A token would repeat an n-gram if it has already followed the row's last n - 1 tokens.
void Frontier::find_repeats(int node) {
  repeats_.clear();
  if (settings_.no_repeat_ngram == 0) return;
  for (int earlier = node; earlier >= 0; earlier = nodes_[earlier].parent) {
    int unmatched = settings_.no_repeat_ngram - 1;
    for (int a = nodes_[earlier].parent, b = node; unmatched > 0 && a >= 0 && nodes_[a].token == nodes_[b].token;
         --unmatched) {
      a = nodes_[a].parent;
      b = nodes_[b].parent;
    }
    if (unmatched == 0) repeats_.push_back(nodes_[earlier].token);
  }
  std::sort(repeats_.begin(), repeats_.end());
}

Found Frontier::cut(int row) const {
  Found found{.tokens = Tokens(length_), .log_probability = rows_[row].log_probability};
  for (int node = rows_[row].node, i = length_; node >= 0; node = nodes_[node].parent)
    found.tokens[--i] = nodes_[node].token;
  found.score = penalised(found.log_probability, length_, settings_.length_penalty);
  return found;
}

Found Frontier::finish(int row, Candidate last) const {
  Found found = cut(row);
  found.complete = settings_.ends(last.token);
  found.has_end = found.complete && last.token == settings_.end;
  if (!found.has_end) found.tokens.push_back(last.token);
  found.log_probability += last.log_probability;
  found.score = penalised(found.log_probability, found.length(), settings_.length_penalty);
  return found;
}

Found Frontier::force_last(int row) {
  const std::span<Candidate> next = candidates(row);
  const auto best = std::ranges::max_element(next, {}, &Candidate::log_probability);
  if (best != next.end() && settings_.ends(best->token)) return finish(row, *best);
  Found found = finish(row, {*settings_.last, 0});
  found.complete = false;
  return found;
}

void Frontier::extend(int row, Candidate next) {
  const Row& parent = rows_[row];
  next_rows_.push_back({parent.origin, static_cast<int>(nodes_.size()), parent.log_probability + next.log_probability});
  nodes_.push_back({next.token, parent.node});
  parents_.push_back(row);
  tokens_.push_back(next.token);
}

bool Frontier::advance() {
  if (next_rows_.empty()) return false;
  stepper_.advance(parents_, tokens_);
  rows_.swap(next_rows_);
  next_rows_.clear();
  parents_.clear();
  tokens_.clear();
  ++length_;
  return true;
}

}  // namespace heed
