// A translation that ends keeps its slot in the beam, so the beam narrows and the search is over when it is empty.
// Unlikely early endings therefore cannot stop the search before its best row has ended.
#include <algorithm>
#include <cmath>

#include "decode/frontier.hpp"
#include "decode/search.hpp"

namespace heed {
namespace {

class BeamSearch {
 public:
  BeamSearch(Stepper& stepper, std::span<const SearchGoal> goals, const SearchSettings& settings)
      : settings_(settings),
        goals_(goals),
        frontier_(stepper, settings, static_cast<int>(goals.size()), 1),
        found_(goals.size()) {}

  std::vector<std::vector<Found>> run() && {
    do {
      int widest = 0;
      for (int row = 0; row < frontier_.size(); ++row) widest = std::max(widest, width(frontier_[row].origin));
      frontier_.find_best(widest);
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

  void choose_among(int first, int last, std::size_t count) {
    choices_.clear();
    for (int row = first; row < last; ++row) {
      for (const Candidate next : frontier_.candidates(row)) {
        const double total = frontier_[row].log_probability + next.log_probability;
        if (choices_.size() == count) {
          if (total <= choices_.back().total) break;
          choices_.pop_back();
        }
        const auto position =
            std::partition_point(choices_.begin(), choices_.end(), [&](const Choice& c) { return c.total >= total; });
        choices_.insert(position, {total, row, next});
      }
    }
  }

  void step_sentence(int first, int last) {
    const int sentence = frontier_[first].origin;
    const bool at_limit = frontier_.length() + 1 >= goals_[sentence].max_length;
    choose_among(first, last, width(sentence));
    if (choices_.empty()) record(sentence, frontier_.cut(first));
    for (const Choice& choice : choices_) {
      if (at_limit || choice.next.token == settings_.end) record(sentence, frontier_.finish(choice.row, choice.next));
    }
    if (at_limit) return;
    const double floor = pruning_threshold(sentence);
    for (const Choice& choice : choices_) {
      if (choice.next.token != settings_.end && choice.total >= floor) frontier_.extend(choice.row, choice.next);
    }
  }

  void record(int sentence, Found result) {
    std::vector<Found>& found = found_[sentence];
    const auto position = std::partition_point(found.begin(), found.end(), [&](const Found& other) {
      return settings_.prefer_complete && other.complete != result.complete ? other.complete
                                                                            : other.score >= result.score;
    });
    found.insert(position, std::move(result));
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
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<std::vector<Found>> beam_search(Stepper& stepper, std::span<const SearchGoal> goals,
                                            const SearchSettings& settings) {
  return BeamSearch(stepper, goals, settings).run();
}

}  // namespace heed
