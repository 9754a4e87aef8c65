#include "inference/text/evaluate_labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/formats/columns.hpp"
#include "inference/text/classify.hpp"
#include "inference/text/embed.hpp"
#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "tokenize/encoder_input.hpp"

namespace heed::inference {
namespace {

using Texts = std::span<const LabelledText>;
using AllLogits = std::vector<std::vector<float>>;

/// Finds a label among the model's by its name, or else takes a whole number for a class's id.
class ClassIds {
 public:
  explicit ClassIds(const std::vector<std::string>& names) : names_(names) {
    for (int id = 0; const std::string& name : names) ids_.try_emplace(label_key(name), id++);
    takes_ids_ =
        std::ranges::none_of(names, [](const std::string& name) { return whole_number<double>(name).has_value(); });
  }

  int operator()(const std::string& label, const LabelledText& text) const {
    if (const auto found = ids_.find(label_key(label)); found != ids_.end()) return found->second;
    if (const auto id = whole_number<int>(label_key(label)); takes_ids_ && id >= 0 && id < std::ssize(names_))
      return *id;
    throw Error(fmt::format("{}: the model has no label '{}'; it has {}", text.place, excerpt_of(label),
                            truncate_to_width(printable(fmt::format("{}", fmt::join(names_, ", "))), 300)));
  }

 private:
  const std::vector<std::string>& names_;
  std::map<std::string, int> ids_;
  bool takes_ids_;
};

double percent_of(std::size_t part, std::size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

/// The rule is that of confident learning (Northcutt et al. 2021).
std::vector<SuspectLabel> suspects_among(std::vector<SuspectLabel> mistakes,
                                         const std::vector<double>& summed_confidence,
                                         const std::vector<ClassCounts>& counts) {
  std::erase_if(mistakes, [&](const SuspectLabel& each) {
    const auto support = static_cast<double>(counts[each.predicted].support);
    return each.score < 0.5 || each.score * support < summed_confidence[each.predicted];
  });
  std::ranges::stable_sort(mistakes, std::greater(), &SuspectLabel::score);
  return mistakes;
}

LabelEvaluation of_classes(const LoadedModel& model, Texts texts, const AllLogits& logits) {
  const ModelConfig& config = model.config;
  const ClassIds id_of(model.labels);
  LabelEvaluation result{.classes = model.labels, .counts = std::vector<ClassCounts>(config.classes)};
  std::vector<double> confidence(config.classes);
  std::size_t exact = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::set<int> given, predicted;
    for (const std::string& label : texts[i].labels) given.insert(id_of(label, texts[i]));
    const std::vector<ScoredToken> ranked = ranked_classes(logits[i], config.class_scores, config.classes);
    for (const ScoredToken& each : chosen_classes(config, ranked)) predicted.insert(each.id);
    for (const ScoredToken& each : ranked) {
      const bool is_given = given.contains(each.id), is_predicted = predicted.contains(each.id);
      ClassCounts& counts = result.counts[each.id];
      counts = {counts.right + int{is_given && is_predicted}, counts.predicted + int{is_predicted},
                counts.support + int{is_given}};
      confidence[each.id] += is_given ? each.score : 0;
      if (is_given || config.has_several_labels()) result.loss -= each.log_probability - (is_given ? 0 : each.logit);
    }
    exact += given == predicted ? 1 : 0;
    if (config.has_several_labels()) continue;
    ++result.confusion[{*given.begin(), ranked[0].id}];
    if (given != predicted) result.suspects.push_back({i, *given.begin(), ranked[0].id, ranked[0].score});
  }
  result.loss /= static_cast<double>(texts.size());
  result.suspects = suspects_among(std::move(result.suspects), confidence, result.counts);
  if (config.has_several_labels()) result.scores.push_back({"micro_f1", "micro F1", summed(result.counts).f1()});
  result.scores.push_back({"accuracy", "accuracy", percent_of(exact, texts.size())});
  result.scores.push_back({"macro_f1", "macro F1", macro_f1(result.counts)});
  return result;
}

LabelEvaluation of_numbers(Texts texts, const std::vector<double>& predicted, bool has_same_scale) {
  std::vector<double> given(texts.size());
  std::ranges::transform(texts, given.begin(), &LabelledText::number);
  LabelEvaluation result{.scores = {{"spearman", "Spearman", spearman(given, predicted), false},
                                    {"pearson", "Pearson", pearson(given, predicted), false}}};
  // That of the best linear fit.
  result.loss = 1 - result.scores[1].value * result.scores[1].value;
  if (!has_same_scale) return result;
  double squares = 0;
  for (std::size_t i = 0; i < given.size(); ++i) squares += (given[i] - predicted[i]) * (given[i] - predicted[i]);
  const double error = std::sqrt(squares / static_cast<double>(given.size())), deviation = moments_of(given).deviation;
  result.scores.push_back({"rmse", "RMSE", error, false});
  result.loss = std::pow(error / (deviation > 0 ? deviation : 1), 2);
  return result;
}

LabelEvaluation of_entities(const LoadedModel& model, Texts texts, std::span<const Encoding> encodings,
                            const AllLogits& logits) {
  LabelEvaluation result;
  for (const std::string& tag : model.labels) {
    const std::string kind = tag.size() > 2 && tag[1] == '-' ? tag.substr(2) : tag;
    if (kind != "O" && std::ranges::count(result.classes, kind) == 0) result.classes.push_back(kind);
  }
  result.counts.resize(result.classes.size());
  const ClassIds id_of(result.classes);
  const std::size_t classes = model.labels.size();
  double scored = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::vector<LabelledSpan> given = texts[i].spans;
    for (LabelledSpan& span : given) {
      span.label = result.classes[id_of(span.label, texts[i])];
      ++result.counts[id_of(span.label, texts[i])].support;
    }
    for (const Entity& entity : entities_of(model, encodings[i], texts[i].text, logits[i])) {
      ClassCounts& counts = result.counts[id_of(entity.label, texts[i])];
      ++counts.predicted;
      counts.right += std::ranges::binary_search(given, LabelledSpan{entity.begin, entity.end, entity.label}) ? 1 : 0;
    }
    const std::vector<EncodedWord> words = words_of(encodings[i], texts[i].text);
    for (std::size_t word = 0; const std::string& tag : tags_of(words, given)) {
      const auto own = std::span(logits[i]).subspan(words[word++].first_token * classes, classes);
      for (const ScoredToken& each : ranked_classes(own, ClassScores::softmax, model.config.classes)) {
        if (model.labels[each.id] != tag) continue;
        result.loss -= each.log_probability;
        ++scored;
      }
    }
  }
  result.loss /= std::max(scored, 1.0);
  const ClassCounts all = summed(result.counts);
  result.scores = {
      {"f1", "F1", all.f1()}, {"precision", "precision", all.precision()}, {"recall", "recall", all.recall()}};
  return result;
}

LabelEvaluation of_answers(Texts texts, std::span<const Encoding> encodings, const AllLogits& logits) {
  LabelEvaluation result{.scores = {{"f1", "F1"}, {"exact_match", "exact"}}};
  const auto count = static_cast<double>(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto ends = with_context(texts[i].place, [&] { return answer_positions(encodings[i], texts[i]); });
    for (const int end : {0, 1})
      result.loss -= log_probability_of_end(encodings[i], logits[i], ends[end], end) / 2 / count;
    const auto [f1, is_exact] =
        match_answer(answer_of(encodings[i], *texts[i].pair, logits[i]).front().text, texts[i].answers);
    result.scores[0].value += f1 / count;
    result.scores[1].value += is_exact ? 100 / count : 0;
  }
  return result;
}

/// Each first text must find its own second among those of up to a thousand rows.
LabelEvaluation of_retrieval(Texts texts, std::span<const TextEmbedding> queries,
                             std::span<const TextEmbedding> documents) {
  const std::size_t groups = (texts.size() + 999) / 1000;
  LabelEvaluation result;
  std::size_t found = 0;
  double reciprocal_ranks = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const double own = cosine(queries[i], documents[i]);
    double mass = 1, rank = 1;
    for (std::size_t other = i % groups; other < texts.size(); other += groups) {
      if (texts[other].pair == texts[i].pair || texts[other].text == texts[i].text) continue;
      const double lead = cosine(queries[i], documents[other]) - own;
      mass += std::exp(similarity_scale * lead);
      rank += lead >= 0 ? 1 : 0;
    }
    result.loss += std::log(mass) / static_cast<double>(texts.size());
    found += rank == 1 ? 1 : 0;
    reciprocal_ranks += 1 / rank;
  }
  result.scores = {{"accuracy", "accuracy", percent_of(found, texts.size())},
                   {"mrr", "MRR", reciprocal_ranks / static_cast<double>(texts.size()), false}};
  return result;
}

LabelEvaluation of_embeddings(const ConditionedModel& model, const LabelledTexts& data, const OnProgress& on_progress) {
  const bool has_scores = data.task == EncoderTask::regress;
  const auto embedded = [&](bool is_second) {
    std::vector<std::string> side;
    side.reserve(data.texts.size());
    for (const LabelledText& text : data.texts) side.push_back(is_second ? text.pair.value_or("") : text.text);
    using Role = EmbedOptions::Role;
    return embed(model, side,
                 {has_scores  ? Role::any
                  : is_second ? Role::document
                              : Role::query},
                 [&](double share) {
                   if (on_progress) on_progress((share + int{is_second}) / 2);
                 });
  };
  const std::vector<TextEmbedding> firsts = embedded(false), seconds = embedded(true);
  if (!has_scores) return of_retrieval(data.texts, firsts, seconds);
  std::vector<double> cosines(firsts.size());
  std::ranges::transform(firsts, seconds, cosines.begin(), cosine);
  return of_numbers(data.texts, cosines, false);
}

}  // namespace

LabelRequest request_for(const LoadedModel& model, const std::string& columns) {
  const ModelConfig& config = model.config;
  const EncoderTask task = config.classes == 0                         ? EncoderTask::embed
                           : config.class_scores == ClassScores::span  ? EncoderTask::answer
                           : config.head == EncoderHead::token_classes ? EncoderTask::tag
                           : config.classes == 1                       ? EncoderTask::regress
                                                                       : EncoderTask::classify;
  if (config.classes > 1 && config.class_scores == ClassScores::raw)
    throw UsageError(model.name + " predicts several numbers, and heed evaluates just one");
  return {columns, task, config.has_several_labels(), model.text_columns, model.label_columns};
}

LabelEvaluation evaluate_labels(const ConditionedModel& model, const LabelledTexts& data,
                                const OnProgress& on_progress) {
  if (model->config.classes == 0) return of_embeddings(model, data, on_progress);
  const Texts texts = data.texts;
  // A slip in the labels is told of before the slow work.
  if (data.task == EncoderTask::classify) {
    const ClassIds id_of(model->labels);
    for (const LabelledText& text : texts)
      std::ranges::for_each(text.labels, [&](const auto& label) { id_of(label, text); });
  }
  std::vector<Encoding> encodings(texts.size());
  model->parallel_for_small(texts.size(), [&](std::size_t i) {
    encodings[i] = with_context(texts[i].place, [&] {
      return encode_windowed(*model, {texts[i].text, texts[i].pair});
    });
  });
  const AllLogits logits = class_logits(model, encodings, on_progress);
  if (data.task == EncoderTask::answer) return of_answers(texts, encodings, logits);
  if (data.task == EncoderTask::tag) return of_entities(*model, texts, encodings, logits);
  if (data.task == EncoderTask::classify) return of_classes(*model, texts, logits);
  std::vector<double> numbers(texts.size());
  std::ranges::transform(logits, numbers.begin(), [](const std::vector<float>& own) { return own.front(); });
  return of_numbers(texts, numbers, model->config.class_scores == ClassScores::raw);
}

}  // namespace heed::inference
