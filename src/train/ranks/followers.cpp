#include "train/ranks/followers.hpp"

#include <algorithm>
#include <vector>

#include "support/interrupts.hpp"

namespace heed {
namespace {

// Each `share_` function is called by all ranks, and gives the others what the leader has.

struct LearnerDesign {
  ModelConfig config;
  LearnerSettings settings;
};

LearnerDesign share_design(Team& team, LearnerDesign design) {
  team.broadcast(std::span(&design, 1));
  return design;
}

void share_state(Team& team, Learner& learner) {
  for (const auto values : {learner.parameters(), learner.first_moment(), learner.second_moment()}) {
    team.broadcast(values);
  }
}

/// The arguments of an update, in arrays that can be sent.
struct Assignment {
  struct Pair {
    std::uint64_t id;
    std::uint32_t source, target;  ///< lengths
  };
  struct Head {
    std::int64_t step = 0;
    float learning_rate = 0;
    std::size_t pairs = 0, tokens = 0;
  } head;
  std::vector<Pair> pairs;
  Tokens tokens;

  std::vector<TokenPair> unpacked() const {
    std::vector<TokenPair> all;
    all.reserve(pairs.size());
    std::span<const Token> rest = tokens;
    for (const auto& [id, source, target] : pairs) {
      all.push_back({rest.first(source), rest.subspan(source, target), id});
      rest = rest.subspan(source + target);
    }
    return all;
  }
};

Assignment assignment_of(std::span<const TokenPair> pairs, std::int64_t step, float learning_rate) {
  Assignment work;
  for (const auto& [source, target, id] : pairs) {
    work.pairs.push_back({id, static_cast<std::uint32_t>(source.size()), static_cast<std::uint32_t>(target.size())});
    for (const auto side : {source, target}) work.tokens.insert(work.tokens.end(), side.begin(), side.end());
  }
  work.head = {step, learning_rate, work.pairs.size(), work.tokens.size()};
  return work;
}

Assignment share_assignment(Team& team, Assignment work) {
  team.broadcast(std::span(&work.head, 1));
  work.pairs.resize(work.head.pairs);
  work.tokens.resize(work.head.tokens);
  team.broadcast(std::span(work.pairs));
  team.broadcast(std::span(work.tokens));
  return work;
}

}  // namespace

Followers::Followers(Team& team, Learner& learner, const ModelConfig& config, const LearnerSettings& settings)
    : team_(team), learner_(learner) {
  team.give(Team::Order::start);
  share_design(team, {config, settings});
  share_state(team, learner);
}

UpdateResult Followers::update(std::span<const TokenPair> pairs, std::int64_t step, float learning_rate) {
  return team_.together([&] {
    team_.give(Team::Order::update);
    if (team_.size() > 1) share_assignment(team_, assignment_of(pairs, step, learning_rate));
    const UpdateResult result = learner_.update(pairs, step, learning_rate);
    signal_ = std::ranges::max(team_.gather(0));
    return result;
  });
}

void follow(Team& team) {
  if (team.await() != Team::Order::start) return;
  team.together([&] {
    const Interrupts interrupts;
    const auto [config, settings] = share_design(team, {});
    ThreadPool pool(team.threads());
    Learner learner(config, {}, settings, pool, &team);
    share_state(team, learner);
    while (team.await() == Team::Order::update) {
      const Assignment work = share_assignment(team, {});
      learner.update(work.unpacked(), work.head.step, work.head.learning_rate);
      team.gather(interrupts.received());
    }
  });
}

}  // namespace heed
