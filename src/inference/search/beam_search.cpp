// A translation that ends keeps its slot in the beam, so the beam narrows and the search is over when it is empty.
// Unlikely early endings therefore cannot stop the search before its best row has ended.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "inference/search/frontier.hpp"
#include "inference/search/search.hpp"

namespace heed {
namespace {

/// Finding the best so many tokens of each row costs more than in step with their number. A wider beam takes whole
/// distributions, and passes over the tokens that fall below its last choice.
constexpr int widest_top_k = 32;

class BeamSearch {
 public:
  BeamSearch(Stepper& stepper, std::span<const SearchGoal> goals, const SearchSettings& settings)
      : settings_(settings),
        goals_(goals),
        frontier_(stepper, settings, static_cast<int>(goals.size()), 1, settings.beam > 1),
        found_(goals.size()),
        texts_(goals.size()) {}

  std::vector<std::vector<Found>> run() && {
    do {
      int widest = 0;
      for (int row = 0; row < frontier_.size(); ++row) widest = std::max(widest, width(frontier_[row].origin));
      widest > widest_top_k ? frontier_.find_all() : frontier_.find_best(widest + (settings_.decode ? 1 : 0));
      for (int first = 0, last = 0; first < frontier_.size(); first = last) {
        while (last < frontier_.size() && frontier_[last].origin == frontier_[first].origin) ++last;
        step_sentence(first, last);
      }
    } while (frontier_.advance());
    for (std::vector<Found>& found : found_) found.resize(std::min<std::size_t>(found.size(), settings_.n_best));
    return std::move(found_);
  }

 private:
  struct Choice {
    double total;
    int row;
    Candidate next;
  };

  int width(int sentence) const { return settings_.beam - static_cast<int>(found_[sentence].size()); }

  /// Leaves the best `count` in `choices_`, best first; among equals the earlier row, then the likelier, lower token.
  void choose_among(int first, int last, std::size_t count) {
    const auto is_better = [](const Choice& a, const Choice& b) {
      return std::tie(b.total, a.row, b.next.log_probability, a.next.token) <
             std::tie(a.total, b.row, a.next.log_probability, b.next.token);
    };
    choices_.clear();
    for (int row = first; row < last; ++row) {
      const double so_far = frontier_[row].log_probability;
      // `choices_` is a heap with the worst in front. The margin is for rounding.
      const double floor = choices_.size() < count ? -HUGE_VAL : choices_.front().total - so_far - 1e-3;
      for (const Candidate next : frontier_.candidates(row, static_cast<float>(floor))) {
        const Choice choice{so_far + next.log_probability, row, next};
        if (choices_.size() == count) {
          if (!is_better(choice, choices_.front())) continue;
          std::ranges::pop_heap(choices_, is_better);
          choices_.pop_back();
        }
        choices_.push_back(choice);
        std::ranges::push_heap(choices_, is_better);
      }
    }
    std::ranges::sort_heap(choices_, is_better);
  }

  void step_sentence(int first, int last) {
    const int sentence = frontier_[first].origin;
    const bool at_limit = frontier_.length() + 1 >= goals_[sentence].max_length;
    if (at_limit && settings_.last) {
      for (int row = first; row < last; ++row) record(sentence, frontier_.force_last(row));
      return;
    }
    // A text that has been found before takes no slot, so there are spare choices: each row may end in one.
    int slots = width(sentence);
    choose_among(first, last, slots + (settings_.decode ? last - first : 0));
    if (choices_.empty()) record(sentence, frontier_.cut(first));
    std::size_t used = 0;
    for (; used < choices_.size() && slots > 0; ++used) {
      const Choice& choice = choices_[used];
      const bool ends = at_limit || settings_.ends(choice.next.token);
      if (!ends || record(sentence, frontier_.finish(choice.row, choice.next))) --slots;
    }
    if (at_limit) return;
    const double floor = pruning_threshold(sentence);
    for (const Choice& choice : std::span(choices_).first(used)) {
      if (!settings_.ends(choice.next.token) && choice.total >= floor) frontier_.extend(choice.row, choice.next);
    }
  }

  /// False if its text has been found before; the better of the two stays.
  bool record(int sentence, Found result) {
    std::vector<Found>& found = found_[sentence];
    const auto is_ahead = [&](const Found& other) {
      return settings_.prefer_complete && other.complete != result.complete ? other.complete
                                                                            : other.score >= result.score;
    };
    bool is_new = true;
    if (settings_.decode) {
      const auto [entry, added] = texts_[sentence].try_emplace(settings_.decode(result.tokens), result.tokens);
      is_new = added;
      if (!is_new) {
        const auto twin = std::ranges::find(found, entry->second, &Found::tokens);
        if (is_ahead(*twin)) return false;
        found.erase(twin);
        entry->second = result.tokens;
      }
    }
    const auto position = std::ranges::partition_point(found, is_ahead);
    found.insert(position, std::move(result));
    return is_new;
  }

  /// The log probability below which a row cannot enter the results, even if all its further tokens were certain and it
  /// ended at the length that the penalty favours most.
  double pruning_threshold(int sentence) const {
    if (std::ssize(found_[sentence]) < settings_.n_best) return -HUGE_VAL;
    const int kindest = settings_.length_penalty > 0 ? goals_[sentence].max_length : frontier_.length() + 2;
    return found_[sentence][settings_.n_best - 1].score * std::pow(kindest, settings_.length_penalty);
  }

  const SearchSettings& settings_;
  std::span<const SearchGoal> goals_;
  Frontier frontier_;
  std::vector<std::vector<Found>> found_;
  /// For each sentence, the tokens of each text in `found_`.
  std::vector<std::map<std::string, Tokens>> texts_;
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<std::vector<Found>> beam_search(Stepper& stepper, std::span<const SearchGoal> goals,
                                            const SearchSettings& settings) {
  return BeamSearch(stepper, goals, settings).run();
}

}  // namespace heed
