#include "analysis/circuit/circuit.hpp"

#include <numeric>

#include "analysis/circuit/passes.hpp"

namespace heed::inspect {
namespace {

/// The sizes that are tested beside the one that was asked for, as multiples of it.
constexpr std::array trial_sizes{0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0};

/// Keeps the cost under that of 15 plain passes over the prompts. The factors are measured on GPT-2.
struct CircuitBudget {
  explicit CircuitBudget(std::span<const CircuitExample> examples) {
    double all = 0;
    for (const CircuitExample& example : examples) {
      all += static_cast<double>(example.clean.tokens.size());
      own += static_cast<double>(std::ssize(example.clean.tokens) - example.shared);
    }
    own /= all;
  }

  /// What is left for the other sizes after scoring the edges and testing one circuit.
  double spare(int steps) const { return 13.5 - 3.2 * (1 + steps * own) - (1.3 + 1.8 * own); }
  int steps() const { return spare(5) >= 0.15 * trials() ? 5 : 3; }
  double trials() const { return 1.8 * own * (trial_sizes.size() - 1); }

  double own = 0;  ///< the share of the tokens that each copy has to itself
};

/// Runs of examples whose copies come to a few hundred tokens.
std::vector<std::span<const CircuitExample>> runs_of(std::span<const CircuitExample> examples, Index copies) {
  std::vector<std::span<const CircuitExample>> runs;
  for (; !examples.empty(); examples = examples.subspan(runs.back().size())) {
    std::size_t count = 0;
    for (Index tokens = 0; count < examples.size() && tokens < 200; ++count)
      tokens += examples[count].shared +
                copies * (static_cast<Index>(examples[count].clean.input().longest_side()) - examples[count].shared);
    runs.push_back(examples.first(count));
  }
  return runs;
}

}  // namespace

CircuitExample::CircuitExample(const LoadedModel& model, Prompt clean_prompt, Prompt corrupted_prompt,
                               const Answer& expected)
    : clean(std::move(clean_prompt)), corrupted(std::move(corrupted_prompt)), answer(model, clean, expected) {
  const Index alike = first_difference(clean, corrupted);
  if (alike == std::ssize(clean.tokens)) throw Error("the text and the one to patch from have the same tokens");
  if (model.config.family == Family::decoder) shared = alike;
}

std::vector<std::pair<HeadId, double>> Circuit::heads() const {
  std::map<int, double> sums;
  for (const CircuitEdge& edge : edges) sums[edge.from] += edge.score;
  std::vector<std::pair<HeadId, double>> found;
  for (const auto& [node, sum] : sums) {
    if (nodes[node].type == CircuitNode::Type::head) found.emplace_back(nodes[node].id, sum);
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& head) { return std::abs(head.second); });
  return found;
}

Circuit find_circuit(const ConditionedModel& model, std::span<const CircuitExample> examples,
                     const CircuitOptions& options) {
  const CircuitGraph graph(*model);
  const CircuitBudget budget(examples);
  const auto count = static_cast<double>(examples.size());
  Circuit result{
      {.text = examples[0].clean.described.source_text, .other_text = examples[0].corrupted.described.source_text}};
  result.nodes = graph.nodes;
  result.all_edges = graph.edges;
  result.steps = options.steps.value_or(budget.steps());
  std::optional<CircuitPasses> passes;
  model->run([&] { passes.emplace(model, graph); });

  // Each thread takes whole runs, and their scores are added in order.
  std::vector<double> scores(graph.edges);
  std::vector<CircuitPasses::Scored> scored(examples.size());
  const auto runs = runs_of(examples, result.steps + 1);
  for (std::size_t first = 0; first < runs.size(); first += model->threads()) {
    if (options.on_progress) options.on_progress(0.6 * static_cast<double>(first) / static_cast<double>(runs.size()));
    std::vector parts(std::min(model->threads(), runs.size() - first), std::vector<double>(graph.edges));
    model->parallel_for(parts.size(), [&](std::size_t i) {
      const auto run = runs[first + i];
      std::ranges::copy(passes->score(run, result.steps, parts[i]), scored.begin() + (run.data() - examples.data()));
    });
    for (const std::vector<double>& part : parts)
      std::ranges::transform(scores, part, scores.begin(), [&](double sum, double own) { return sum + own / count; });
  }
  result.metric = scored.front().output.metric;
  for (const auto& [output, full, corrupted] : scored) {
    if (output.metric != result.metric)
      throw UsageError("some answers are sets and some are not; choose one --metric for all");
    result.prompts.push_back(described(*model, output));
    result.full += full / count;
    result.corrupted += corrupted / count;
  }
  if (!std::isfinite(result.full + result.corrupted))
    throw Error("the metric is not a number; the model's weights are damaged");
  if (std::abs(result.full - result.corrupted) < 1e-6)
    throw Error("the metric is the same on the texts and on those to patch from, so there is no behaviour to explain");

  std::vector<std::size_t> sizes(trial_sizes.size());
  std::ranges::transform(trial_sizes, sizes.begin(),
                         [&](double times) { return times * static_cast<double>(options.edges); });
  const std::vector<std::vector<Index>> circuits = graph.strongest(scores, sizes);
  const std::size_t chosen = std::ranges::find(trial_sizes, 1.0) - trial_sizes.begin();
  for (const Index number : circuits[chosen]) {
    result.edges.push_back(graph.edge(number));
    result.edges.back().score = scores[number];
  }
  std::ranges::stable_sort(result.edges, std::greater(), [](const CircuitEdge& edge) { return std::abs(edge.score); });

  result.trial_prompts =
      static_cast<std::size_t>(std::min(count, std::max(8.0, count * budget.spare(result.steps) / budget.trials())));
  auto tests = runs_of(examples.first(result.trial_prompts), std::ssize(circuits) + 1);
  const std::size_t with_trials = tests.size();
  std::ranges::copy(runs_of(examples.subspan(result.trial_prompts), 2), std::back_inserter(tests));
  std::vector<std::vector<double>> sums(tests.size());
  const auto test = [&](std::size_t i) {
    sums[i] = passes->test(tests[i], std::span(scored).subspan(tests[i].data() - examples.data(), tests[i].size()),
                           i < with_trials ? std::span(circuits) : std::span(circuits).subspan(chosen, 1));
  };
  model->parallel_for(tests.size(), test, [&](double done) {
    if (options.on_progress) options.on_progress(0.6 + 0.4 * done);
  });
  for (std::size_t i = 0; i < tests.size(); ++i) result.kept += sums[i][i < with_trials ? chosen : 0] / count;

  double full = 0, corrupted = 0;
  for (const CircuitPasses::Scored& each : std::span(scored).first(result.trial_prompts)) {
    full += each.full;
    corrupted += each.corrupted;
  }
  for (std::size_t size = 0; size < circuits.size(); ++size) {
    if (size > 0 && circuits[size].size() == circuits[size - 1].size()) continue;
    double kept = 0;
    for (std::size_t i = 0; i < with_trials; ++i) kept += sums[i][size];
    result.trials.push_back({circuits[size].size(), (kept - corrupted) / (full - corrupted)});
  }
  return result;
}

}  // namespace heed::inspect
