#include "analysis/probing/text_heads.hpp"

#include <fmt/core.h>

#include <set>

#include <heed/backend/hash.hpp>

#include "inference/probes.hpp"
#include "model/summary.hpp"
#include "analysis/probing/probed_model.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::probing {
namespace {

using detail::LoadedTextModel;

constexpr std::size_t sample_tokens = 8192;
constexpr double loss_multiply_adds = 2e12;

Encoding of_ids(std::span<const Token> ids) { return {{ids.begin(), ids.end()}, {}, Tokens(ids.size()), {}, {}}; }

std::vector<Encoding> read_windows(const TextModel& handle, const NextText& next_text, const TextHeadOptions& options) {
  const LoadedTextModel& model = LoadedTextModel::of(handle);
  const std::size_t longest = std::min(handle.context(), limits::pass_tokens);
  std::vector<Encoding> windows;
  std::size_t tokens = 0;
  for (std::string text, place; next_text(text, place);) {
    if (is_blank(text)) continue;
    const Tokens ids = with_context(place, [&] { return model.encode(text).ids; });
    if (model.encoder && ids.size() > longest) {
      options.warn(fmt::format("{} is skipped: it has {} tokens, and the limit is {}", place, ids.size(), longest));
      continue;
    }
    for (std::size_t first = 0; first + 1 < ids.size(); first += longest) {
      if (tokens >= sample_tokens && !options.all_text) {
        options.warn(fmt::format("stopped at {}, after {} tokens; --limit N reads N whole texts", place, tokens));
        return windows;
      }
      windows.push_back(of_ids(std::span(ids).subspan(first, std::min(longest, ids.size() - first))));
      tokens += windows.back().ids.size();
    }
  }
  if (windows.empty()) throw Error("there is no text of two tokens or more; pass TEXT, --input or lines on stdin");
  return windows;
}

/// Hands over the maps of each text, in order and on this thread.
void for_each_maps(const TextModel& handle, std::span<const Encoding> texts,
                   const std::function<void(const AttentionMaps&)>& take) {
  const LoadedTextModel& model = LoadedTextModel::of(handle);
  for (std::vector<AttentionMaps> maps; !texts.empty(); texts = texts.subspan(maps.size())) {
    maps.assign(std::min<std::size_t>(model.pool->size(), texts.size()), {});
    model.parallel_for(maps.size(), [&](std::size_t i) {
      model.record_attention(texts[i], LoadedTextModel::probes_of(handle), {}, maps[i]);
    });
    std::ranges::for_each(maps, take);
  }
}

/// Each is the tokenizer's start, then `period` tokens in a random order, twice. They are the text's own if it has
/// enough, as a model may never have seen others.
std::vector<Encoding> repeated_texts(const LoadedTextModel& model, std::span<const Encoding> windows, Index& period) {
  std::set<Token> seen;
  for (const Encoding& window : windows) seen.insert(window.ids.begin(), window.ids.end());
  std::erase_if(seen, [&](Token id) { return model.tokenizer->is_special(id); });
  for (std::uint64_t i = 0; seen.size() < 25 && i < 1000; ++i) {
    const auto id = static_cast<Token>(detail::random_bits(0, i) % model.tokenizer->size());
    if (model.tokenizer->has(id) && !model.tokenizer->is_special(id)) seen.insert(id);
  }
  Tokens pool(seen.begin(), seen.end());
  period = std::min<Index>({25, std::ssize(pool), (model.config.max_positions - 1) / 2});
  const NamedTokens& named = model.tokenizer->named();
  std::vector<Encoding> texts;
  for (std::uint64_t text = 1; period >= 2 && text <= 16; ++text) {
    std::ranges::sort(pool, {}, [&](Token id) { return detail::random_bits(text, id); });
    Tokens ids{named.bos.value_or(named.eos.value_or(pool.back()))};
    for (int copy = 0; copy < 2; ++copy) ids.insert(ids.end(), pool.begin(), pool.begin() + period);
    texts.push_back(of_ids(ids));
  }
  return texts;
}

/// Keeps as many tokens from the start as can pass through half the layers once for each head.
void keep_affordable(std::vector<Encoding>& windows, const ModelConfig& config) {
  double each = 0;
  for (const auto& [axis, count] : summarize(config).multiply_adds) each += axis.empty() ? count : count / 2;
  auto left = static_cast<std::size_t>(std::max(128.0, loss_multiply_adds / each / config.layers / config.heads));
  for (Encoding& window : windows) {
    window.ids.resize(std::min(left, window.ids.size()));
    left -= window.ids.size();
  }
  std::erase_if(windows, [](const Encoding& window) { return window.ids.size() < 2; });
}

void measure_losses(const TextModel& handle, std::vector<Encoding> windows, const TextHeadOptions& options,
                    inspect::HeadReport& report) {
  const LoadedTextModel& model = LoadedTextModel::of(handle);
  if (options.losses && !options.all_text) keep_affordable(windows, model.config);
  std::ranges::stable_sort(windows, std::greater(), [](const Encoding& window) { return window.ids.size(); });
  for (const Encoding& window : windows) report.target_tokens += window.ids.size() - 1;
  for (std::size_t done = 0; done < windows.size();) {
    const std::size_t first = done;
    std::vector<std::span<const Token>> inputs, targets;
    for (; done < windows.size() && inputs.size() * windows[first].ids.size() < limits::pass_tokens / 2; ++done) {
      inputs.push_back(std::span(windows[done].ids).first(windows[done].ids.size() - 1));
      targets.push_back(std::span(windows[done].ids).subspan(1));
    }
    const auto loss_of = [&](const models::Pass<Seq>& pass) {
      const auto states = (*model.decoder)(detail::padded_rows(inputs, 0), pass);
      const auto scores = model.decoder->output().log_probability(states, detail::padded_rows(targets, -1));
      return -sum(cast<double>(scores)).item() / static_cast<double>(report.target_tokens);
    };
    std::vector<States> residuals;
    auto probes = LoadedTextModel::probes_of(handle);
    for (int layer = 0; layer < handle.layers(); ++layer)
      probes[layer].residual_pre = [&](States& x) { residuals.push_back(x); };
    double loss = 0;
    model.parallel_for(1, [&](std::size_t) { loss = loss_of({.probes = &probes}); });
    report.loss = report.loss.value_or(0) + loss;
    for (int layer = 0; options.losses && layer < handle.layers(); ++layer) {
      const double undone = std::pow(1 - static_cast<double>(layer) / handle.layers(), 1.5);
      options.on_progress(std::lerp(done, first, undone) / static_cast<double>(windows.size()), "switching heads off");
      model.parallel_for(handle.heads(), [&](std::size_t head) {
        auto without = LoadedTextModel::probes_of(handle);
        switch_off(without[layer].self_attention.head_scale, static_cast<int>(head), handle.heads());
        std::optional<double>& rise = report.heads[layer * handle.heads() + head].loss_rise;
        rise =
            rise.value_or(0) + loss_of({.probes = &without, .residual = residuals[layer], .first_layer = layer}) - loss;
      });
    }
  }
}

}  // namespace

inspect::HeadReport profile_heads(const TextModel& model, const NextText& next_text, const TextHeadOptions& options) {
  const std::vector<Encoding> windows = read_windows(model, next_text, options);
  inspect::HeadStatistics statistics;
  inspect::HeadReport report;
  double done = 0;
  for_each_maps(model, windows, [&](const AttentionMaps& maps) {
    statistics.add(maps);
    report.tokens += maps.layers(model.kind()).front().queries;
    options.on_progress(++done / static_cast<double>(windows.size()), "reading");
  });
  const bool is_decoder = model.kind() == AttentionKind::decoder;
  if (Index period = 0; is_decoder) {
    for_each_maps(model, repeated_texts(LoadedTextModel::of(model), windows, period),
                  [&](const AttentionMaps& maps) { statistics.add_repeated(maps, period); });
  }
  report.heads = statistics.profiles();
  if (is_decoder) measure_losses(model, windows, options, report);
  return report;
}

}  // namespace heed::probing
