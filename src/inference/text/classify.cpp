#include "inference/text/classify.hpp"

#include <algorithm>
#include <cmath>

#include "inference/network.hpp"
#include "inference/passes.hpp"
#include "inference/text/prompt.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"
#include "tokenize/encoder_input.hpp"

namespace heed::inference {
namespace {

struct ClassifiedWindow {
  std::size_t text;
  TokenWindow positions;
  Tokens tokens, types;
  std::vector<float> logits{};
};

void keep_central_tokens(std::span<const ClassifiedWindow> windows, std::size_t classes, std::vector<float>& logits) {
  std::vector<Index> margins(logits.size() / classes, -1);
  for (const ClassifiedWindow& window : windows) {
    for (Index i = 0; const int position : window.positions) {
      if (const Index margin = std::min(i, std::ssize(window.positions) - 1 - i); margin > margins[position]) {
        margins[position] = margin;
        std::copy_n(&window.logits[i * classes], classes, &logits[position * classes]);
      }
      ++i;
    }
  }
}

}  // namespace

Encoding encode_windowed(const LoadedModel& model, const TextOrPair& input) {
  if (const std::size_t bytes = input.text.size() + (input.pair ? input.pair->size() : 0);
      bytes > limits::windowed_bytes)
    throw TextTooLong(fmt::format("the text has {} bytes, and the limit is 1 MiB; give it in parts", bytes));
  return encode(model, input);
}

std::vector<std::vector<float>> class_logits(const ConditionedModel& model, std::span<const Encoding> texts,
                                             const OnProgress& on_progress) {
  const std::size_t classes = model->config.classes;
  const bool tags = model->config.head == EncoderHead::token_classes;
  std::vector<ClassifiedWindow> windows;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (const TokenWindow& window : windows_of(texts[i], model->config.window_tokens()))
      windows.push_back({i, window, values_in(window, texts[i].ids), values_in(window, texts[i].type_ids)});
  }
  std::vector<Input> inputs(windows.size());
  std::ranges::transform(windows, inputs.begin(), [](const auto& window) {
    return Input{window.tokens, window.types};
  });
  const auto runs = runs_of(inputs, limits::pass_tokens);
  const auto run = [&](std::size_t number) {
    const std::vector<float> all = model->network().class_logits(picked(inputs, runs[number]), model.conditions());
    if (!std::ranges::all_of(all, [](float logit) { return std::isfinite(logit); }))
      throw Error("a score is not a number; the model's weights are damaged, or its training diverged");
    for (auto next = all.begin(); const std::size_t i : runs[number]) {
      const auto count = static_cast<Index>(classes * (tags ? windows[i].tokens.size() : 1));
      windows[i].logits.assign(next, next + count);
      next += count;
    }
  };
  model->parallel_for(runs.size(), run, on_progress);

  std::vector<std::vector<float>> results;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto own = std::ranges::equal_range(windows, i, {}, &ClassifiedWindow::text);
    std::vector<float>& logits = results.emplace_back(classes * (tags ? texts[i].ids.size() : 1));
    if (tags) {
      keep_central_tokens(own, classes, logits);
      continue;
    }
    for (const ClassifiedWindow& window : own) {
      for (std::size_t c = 0; c < classes; ++c) logits[c] += window.logits[c] / static_cast<float>(own.size());
    }
  }
  return results;
}

std::vector<ScoredToken> ranked_classes(std::span<const float> logits, ClassScores kind, int count) {
  const double highest = std::ranges::max(logits);
  double mass = 0;
  for (const float logit : logits) mass += std::exp(logit - highest);
  std::vector<ScoredToken> all;
  for (const double logit : logits) {
    const double log_probability = kind == ClassScores::softmax ? logit - highest - std::log(mass)
                                   : kind == ClassScores::sigmoid
                                       ? std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit)))
                                       : NAN;
    all.push_back({"", static_cast<Token>(all.size()), log_probability, logit,
                   std::isnan(log_probability) ? logit : std::exp(log_probability)});
  }
  std::ranges::stable_sort(all, std::greater(), &ScoredToken::logit);
  return {all.begin(), all.begin() + std::min<Index>(count, std::ssize(all))};
}

std::vector<ScoredToken> chosen_classes(const ModelConfig& config, std::vector<ScoredToken> ranked) {
  ranked.resize(
      config.has_several_labels() ? std::ranges::count_if(ranked, [](const auto& each) { return each.logit > 0; }) : 1);
  return ranked;
}

std::vector<Entity> entities_of(const LoadedModel& model, const Encoding& encoding, std::string_view text,
                                std::span<const float> logits) {
  const std::size_t classes = model.config.classes;
  std::vector<Entity> entities;
  double words = 0;  // in the last entity, if the next word may continue it
  for (const EncodedWord& word : words_of(encoding, text)) {
    const ScoredToken best =
        ranked_classes(logits.subspan(word.first_token * classes, classes), ClassScores::softmax, 1)[0];
    const std::string& tag = model.labels[best.id];
    const bool has_prefix = tag.size() > 2 && tag[1] == '-';
    const char prefix = has_prefix ? tag[0] : 'I';
    const std::string label = has_prefix ? tag.substr(2) : tag;
    if (label == "O" || prefix == 'B' || prefix == 'S' || prefix == 'U' ||
        (words > 0 && entities.back().label != label))
      words = 0;
    if (label == "O") continue;
    if (words == 0) entities.push_back({label, "", word.begin});
    Entity& entity = entities.back();
    entity.end = word.end;
    entity.score += (best.score - entity.score) / ++words;
  }
  for (Entity& entity : entities) entity.text = text.substr(entity.begin, entity.end - entity.begin);
  return entities;
}

double log_probability_of_end(const Encoding& encoding, std::span<const float> logits, std::size_t position, int end) {
  double mass = 0;
  // The first token, which stands for no answer, has its share.
  for (std::size_t i = 0; i < encoding.ids.size(); ++i)
    mass += i == 0 || encoding.sequence_ids[i] == 1 ? std::exp(double{logits[2 * i + end] - logits[2 * position + end]})
                                                    : 0;
  return -std::log(mass);
}

std::vector<Entity> answer_of(const Encoding& encoding, std::string_view passage, std::span<const float> logits) {
  constexpr std::size_t longest = 15;
  const std::vector<int>& sides = encoding.sequence_ids;
  const std::size_t first = std::ranges::find(sides, 1) - sides.begin(), end = first + std::ranges::count(sides, 1);
  if (first == end) return {};
  std::size_t from = first, to = first;
  const auto logit_of = [&](std::size_t start, std::size_t last) { return logits[2 * start] + logits[2 * last + 1]; };
  for (std::size_t start = first; start < end; ++start) {
    for (std::size_t last = start; last < std::min(end, start + longest); ++last) {
      if (logit_of(start, last) > logit_of(from, to)) from = start, to = last;
    }
  }
  const double score =
      std::exp(log_probability_of_end(encoding, logits, from, 0) + log_probability_of_end(encoding, logits, to, 1));
  while (from > first && encoding.word_ids[from - 1] == encoding.word_ids[from]) --from;
  while (to + 1 < end && encoding.word_ids[to + 1] == encoding.word_ids[to]) ++to;
  const std::size_t start = encoding.offsets[from].first;
  const std::string_view answer = trim(passage.substr(start, encoding.offsets[to].second - start));
  const std::size_t begin = answer.empty() ? 0 : answer.data() - passage.data();
  return {{"answer", std::string(answer), begin, begin + answer.size(), score}};
}

}  // namespace heed::inference
