#include "analysis/head_profiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <heed/backend/hash.hpp>

#include "analysis/causal/probing.hpp"
#include "inference/passes.hpp"
#include "model/summary.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

constexpr std::size_t sample_tokens = 8192;
constexpr double loss_multiply_adds = 2e12;

std::vector<Tokens> read_windows(const ConditionedModel& conditioned, const NextText& next_text,
                                 const HeadOptions& options) {
  const LoadedModel& model = *conditioned;
  const std::size_t longest = std::min(model.context(), limits::pass_tokens);
  std::vector<Tokens> windows;
  std::size_t tokens = 0;
  for (std::string text, place; next_text(text, place);) {
    if (is_blank(text)) continue;
    const Tokens ids = with_context(
        place, [&] { return inference::read_prompt(conditioned, text, std::numeric_limits<int>::max()).tokens; });
    if (model.config.family == Family::encoder && ids.size() > longest) {
      options.warn(fmt::format("{} is skipped: it has {} tokens, and the limit is {}", place, ids.size(), longest));
      continue;
    }
    for (std::size_t first = 0; first + 1 < ids.size(); first += longest) {
      if (tokens >= sample_tokens && !options.all_text) {
        options.warn(fmt::format("stopped at {}, after {} tokens; --limit N reads N whole texts", place, tokens));
        return windows;
      }
      const auto window = std::span(ids).subspan(first, std::min(longest, ids.size() - first));
      tokens += windows.emplace_back(window.begin(), window.end()).size();
    }
  }
  if (windows.empty()) throw Error("there is no text of two tokens or more; pass TEXT, --input or lines on stdin");
  return windows;
}

/// Hands over the maps of each text, in order and on this thread.
void for_each_maps(const ConditionedModel& model, std::span<const Tokens> texts,
                   const std::function<void(const AttentionMaps&)>& take) {
  for (std::vector<AttentionMaps> maps; !texts.empty(); texts = texts.subspan(maps.size())) {
    maps.assign(std::min(model->threads(), texts.size()), {});
    const auto record = [&](std::size_t i) { inference::record_attention(model, {texts[i]}, {}, maps[i]); };
    // A text that comes alone gets the help of all threads.
    maps.size() == 1 ? record(0) : model->parallel_for(maps.size(), record);
    std::ranges::for_each(maps, take);
  }
}

/// Each of `count` is the tokenizer's start, then `period` tokens in a random order, twice. They are the text's own if
/// it has enough, as a model may never have seen others.
std::vector<Tokens> repeated_texts(const LoadedModel& model, std::span<const Tokens> windows, std::uint64_t count,
                                   Index& period) {
  std::set<Token> seen;
  for (const Tokens& window : windows) seen.insert(window.begin(), window.end());
  std::erase_if(seen, [&](Token id) { return model.tokenizer->is_special(id); });
  for (std::uint64_t i = 0; seen.size() < 25 && i < 1000; ++i) {
    const auto id = static_cast<Token>(detail::random_bits(0, i) % model.tokenizer->size());
    if (model.tokenizer->has(id) && !model.tokenizer->is_special(id)) seen.insert(id);
  }
  Tokens pool(seen.begin(), seen.end());
  period = std::min<Index>({25, std::ssize(pool), (model.context() - 1) / 2});
  const NamedTokens& named = model.tokenizer->named();
  std::vector<Tokens> texts;
  for (std::uint64_t text = 1; period >= 2 && text <= count; ++text) {
    std::ranges::sort(pool, {}, [&](Token id) { return detail::random_bits(text, id); });
    Tokens& ids = texts.emplace_back(1, named.bos.value_or(named.eos.value_or(pool.back())));
    for (int copy = 0; copy < 2; ++copy) ids.insert(ids.end(), pool.begin(), pool.begin() + period);
  }
  return texts;
}

/// Keeps as many tokens from the start as can pass through half the layers once for each head.
void keep_affordable(std::vector<Tokens>& windows, const ModelConfig& config) {
  double each = 0;
  for (const auto& [axis, count] : summarize(config).multiply_adds) each += axis.empty() ? count : count / 2;
  auto left = static_cast<std::size_t>(std::max(128.0, loss_multiply_adds / each / config.layers / config.heads));
  for (Tokens& window : windows) {
    window.resize(std::min(left, window.size()));
    left -= window.size();
  }
  std::erase_if(windows, [](const Tokens& window) { return window.size() < 2; });
}

/// Fills the report's loss, and if asked its rise without each head. Such a pass starts at that head's layer.
void measure_losses(const ConditionedModel& model, std::span<const Input> inputs, const HeadOptions& options,
                    HeadReport& report) {
  for (const Input& input : inputs) report.target_tokens += input.labels.size();
  const std::size_t heads = model->config.heads, layers = options.losses ? report.heads.size() / heads : 0;
  const auto batches = inference::batches_of(inputs, limits::pass_tokens);
  for (std::size_t number = 0; number < batches.size(); ++number) {
    const std::vector<Input> rows = inference::picked(inputs, batches[number]);
    const auto loss_with = [&](const Probes& probes) {
      double total = 0;
      for (const std::vector<float>& row : model->network().score(rows, probes))
        total = std::accumulate(row.begin(), row.end(), total);
      if (!std::isfinite(total)) throw Error("the loss is not a number; the model's weights are damaged");
      return -total / static_cast<double>(report.target_tokens);
    };
    ResidualStream residuals;
    Probes whole{model.conditions()};
    residuals.record(*model, whole);
    double loss = 0;
    model->run([&] { loss = loss_with(whole); });
    report.loss = report.loss.value_or(0) + loss;
    for (std::size_t layer = 0; layer < layers; ++layer) {
      const double undone = std::pow(1 - static_cast<double>(layer) / static_cast<double>(layers), 1.5);
      options.on_progress((static_cast<double>(number) + 1 - undone) / static_cast<double>(batches.size()),
                          "switching heads off");
      model->parallel_for(heads, [&](std::size_t i) {
        HeadProfile& head = report.heads[layer * heads + i];
        Probes without{model.conditions()};
        without.conditions.ablated.push_back(head.id);
        residuals.start_at(*model, {head.id.kind, head.id.layer}, 1, without);
        head.loss_rise = head.loss_rise.value_or(0) + loss_with(without) - loss;
      });
    }
  }
}

}  // namespace

std::map<std::string, double> best_head_scores(const ConditionedModel& model, std::span<const std::string> samples) {
  Tokens sample;
  for (const std::string& text : samples) {
    if (sample.size() < sample_tokens)
      model->tokenizer->append_ids(text.substr(0, text.find_first_of(" \n", sample_tokens)), sample);
  }
  Index period = 0;
  const std::vector<Tokens> texts = repeated_texts(*model, {&sample, 1}, 4, period);
  const AttentionKind stack = model->last_stack();
  const int heads = model->config.heads;
  std::vector<double> induction(model->layers(stack) * heads), previous(induction.size());
  const AttendOptions options{.layers = [&](AttentionKind kind, int) { return kind == stack; }};
  for (const Tokens& text : texts) {
    // A translator's decoder puts its own start before the target. Its source is no help to it.
    Tokens target(text.begin() + 1, text.end());
    target.push_back(target.front());
    const Tokens source{model->tokenizers.source->special().end};
    AttentionMaps maps;
    inference::record_attention(model, model->translates() ? Input{source, {}, target} : Input{text}, options, maps);
    for (std::size_t i = 0; i < induction.size(); ++i) {
      const LayerAttention& layer = maps.layers(stack)[i / heads];
      for (Index query = period + 1; query <= 2 * period; ++query) {
        induction[i] +=
            layer.weight(i % heads, query, query - period + 1) / static_cast<double>(period * std::ssize(texts));
        previous[i] += layer.weight(i % heads, query, query - 1) / static_cast<double>(period * std::ssize(texts));
      }
    }
  }
  return {{"induction", std::ranges::max(induction)}, {"previous_token", std::ranges::max(previous)}};
}

HeadReport profile_heads(const ConditionedModel& model, const NextText& next_text, const HeadOptions& options) {
  if (model->translates())
    throw UsageError("for a translation model give --source and --target, or --data; or a text with --answer");
  std::vector<Tokens> windows = read_windows(model, next_text, options);
  HeadStatistics statistics;
  HeadReport report;
  double done = 0;
  for_each_maps(model, windows, [&](const AttentionMaps& maps) {
    statistics.add(maps);
    report.tokens += maps.layers(model->last_stack()).front().queries;
    options.on_progress(++done / static_cast<double>(windows.size()), "reading");
  });
  const bool is_decoder = model->config.family == Family::decoder;
  if (Index period = 0; is_decoder) {
    for_each_maps(model, repeated_texts(*model, windows, 16, period),
                  [&](const AttentionMaps& maps) { statistics.add_repeated(maps, period); });
  }
  report.heads = statistics.profiles();
  if (!is_decoder) return report;

  if (options.losses && !options.all_text) keep_affordable(windows, model->config);
  std::vector<Input> inputs;
  inputs.reserve(windows.size());
  for (const Tokens& window : windows) inputs.push_back(inference::window_input(window, window.size() - 1));
  measure_losses(model, inputs, options, report);
  return report;
}

HeadReport profile_heads(const ConditionedModel& model, std::span<const TextPair> pairs, const CorpusListener& listener,
                         const HeadOptions& options) {
  HeadStatistics statistics;
  std::vector<Tokens> sides;
  for_each_attention(model, pairs, {.norms = true}, listener, [&](const std::optional<AttentionMaps>& maps) {
    if (!maps) return;
    statistics.add(*maps);
    for (const AttendedTokens* side : {&maps->source, &maps->target})
      std::ranges::transform(*side, std::back_inserter(sides.emplace_back()), &AttendedToken::id);
  });
  HeadReport report{.pairs = sides.size() / 2, .heads = statistics.profiles()};
  std::erase_if(report.heads,
                [&](const HeadProfile& head) { return std::ranges::count(options.kinds, head.id.kind) == 0; });
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < sides.size(); i += 2) inputs.push_back(inference::pair_input(sides[i], sides[i + 1]));
  measure_losses(model, inputs, options, report);
  return report;
}

}  // namespace heed::inspect
