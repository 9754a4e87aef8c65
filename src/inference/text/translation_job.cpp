#include "inference/text/translation_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include <heed/backend/hash.hpp>

#include "inference/batches.hpp"
#include "inference/text/streaming.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::inference {
namespace {

/// Enough rows that few steps are bound by reading the weights, even as sentences end, and few enough that the KV
/// caches stay small. So larger weights take more.
std::size_t batch_rows(const LoadedModel& model) {
  if (model.precision != Precision::float32) return 60;
  return model.config.width < 512 ? 64 : 96;
}
std::size_t batch_tokens(const LoadedModel& model) { return 20 * std::max<std::size_t>(64, batch_rows(model)); }

/// With fewer rows than this, workers do better sharing each product than each reading all the weights.
constexpr std::size_t fewest_rows = 16;

int constraint(int option, int of_model) { return option == SearchOptions::off ? 0 : option == 0 ? of_model : option; }

SearchSettings settings_for(const LoadedModel& model, const SearchOptions& options) {
  SearchSettings settings = model.search;
  settings.beam = options.beam.value_or(options.sampling ? 1 : std::max(settings.beam, options.n_best));
  settings.n_best = options.sampling ? 1 : options.n_best;
  settings.length_penalty = options.length_penalty.value_or(settings.length_penalty);
  settings.min_length = constraint(options.min_length, settings.min_length);
  settings.no_repeat_ngram = constraint(options.no_repeat_ngram, settings.no_repeat_ngram);
  settings.repetition_penalty = options.repetition_penalty.value_or(settings.repetition_penalty);
  settings.prefer_complete = !options.max_length;
  if (const auto& sampling = options.sampling) {
    require_range("the temperature", sampling->temperature, limits::lowest_temperature, limits::highest_temperature);
    settings.temperature = sampling->temperature;
    settings.top_k = sampling->top_k;
    settings.top_p = sampling->top_p;
    settings.min_p = sampling->min_p;
  }
  if (settings.n_best > 1)
    settings.decode = [&model](const Tokens& tokens) { return clean_text(model.tokenizers.target->decode(tokens)); };
  return settings;
}

}  // namespace

TranslationJob::TranslationJob(const ConditionedModel& model, const SearchOptions& options)
    : model_(model),
      options_(options),
      settings_(settings_for(*model, options)),
      samples_(options.sampling ? options.n_best : 1) {
  validate(settings_);
  validate(options.stop);
  const int longest = model->context();
  require_range("the n-best count", options.n_best, 1, limits::beam);
  require_range("the maximum length", options.max_length.value_or(1), 1, longest);
  require_range("the minimum length", constraint(options.min_length, 0), 0, options.max_length.value_or(longest));
  require_range("the maximum source length", options.max_source_length.value_or(2), 2, longest);
  if (options.batch_size < 0) throw UsageError("the batch size cannot be negative");
}

std::size_t TranslationJob::typed_prefix(std::string_view line) const {
  if (!model_.prefix().empty() || model_->config.positions != Positions::relative) return 0;
  const std::size_t colon = line.substr(0, 60).find(": ");
  const std::vector<std::string_view> words = split_words(line.substr(0, colon == line.npos ? 0 : colon));
  return words.size() == 4 && case_folded(words[0]) == "translate" && words[2] == "to" ? colon + 2 : 0;
}

std::string TranslationJob::take_prefix(std::string_view& line) const {
  if (std::string typed(line.substr(0, typed_prefix(line))); !typed.empty()) {
    line.remove_prefix(typed.size());
    return typed;
  }
  const std::size_t end = line.substr(0, 18).find("<<");
  if (model_->tokenizers.source->kind() != TokenizerKind::marian || !line.starts_with(">>") || end == line.npos)
    return model_.prefix();
  const std::string token(line.substr(0, end + 2));
  line.remove_prefix(std::min(line.find_first_not_of(' ', token.size()), line.size()));
  return model_.prefix() + token + ' ';
}

std::size_t TranslationJob::source_limit() const {
  return options_.max_source_length.value_or(std::min(model_->generation.max_source_length, model_->context()));
}

Segment TranslationJob::make_segment(std::string_view text, std::size_t sentence, std::size_t part) const {
  Segment segment{model_->tokenizers.source->encode(text)};
  // A target in characters can have many times the tokens of its source, but not many times its bytes.
  const bool spells = model_->tokenizers.target->kind() == TokenizerKind::character;
  const std::size_t size = std::max(segment.source.size(), spells ? text.size() : 0);
  const int stated =
      model_->generation.max_length > 0 ? std::min(model_->generation.max_length, limits::tokens) : limits::tokens;
  // A minimum that the caller asks for may pass the model's limit, which the model's own minimum may not.
  const int asked = constraint(options_.min_length, 0);
  const int usual = static_cast<int>(std::min<std::size_t>(3 * size + 20 + (settings_.min_length - asked), stated));
  segment.max_length = options_.max_length.value_or(longest_side(model_->config, usual + asked));
  if (const auto& sampling = options_.sampling) {
    using detail::random_bits;
    segment.key = random_bits(random_bits(random_bits(sampling->seed, 0), sampling->first_sentence + sentence), part);
  }
  return segment;
}

std::size_t TranslationJob::batch_sentences(std::size_t segments) const {
  const std::size_t rows_each = samples_ * settings_.beam;
  const std::size_t most =
      options_.batch_size > 0 ? options_.batch_size : std::max<std::size_t>(1, batch_rows(*model_) / rows_each);
  if (segments <= most && segments * rows_each <= fewest_rows) return most;
  return std::min(most, (segments + model_->threads() - 1) / model_->threads());
}

void TranslationJob::run(std::span<Segment* const> segments, bool reports_progress) const {
  std::vector<std::size_t> lengths(segments.size());
  std::ranges::transform(segments, lengths.begin(), [](const Segment* segment) { return segment->source.size(); });
  const auto batches = form_batches(lengths, {batch_sentences(segments.size()), batch_tokens(*model_)});

  const double total = std::accumulate(lengths.begin(), lengths.end(), 0.0);
  std::atomic<std::size_t> done = 0;
  const auto work = [&](std::size_t number) {
    run_batch(segments, batches[number]);
    for (const std::size_t i : batches[number]) done += lengths[i];
  };
  model_->parallel_for(batches.size(), work, [&](double) {
    if (reports_progress && options_.on_progress && !options_.on_text)
      options_.on_progress(static_cast<double>(done) / total);
  });
}

/// Without what a later token may change: a character that is not whole yet, and whitespace before punctuation.
std::string TranslationJob::settled_text(std::span<const Token> tokens) const {
  const PipelineTokenizer& tokenizer = *model_->tokenizers.target;
  // A document puts a source word in the place of an unknown token.
  std::string text = tokenizer.decode({tokens.begin(), std::ranges::find(tokens, tokenizer.special().unknown)});
  constexpr std::string_view replacement = "\uFFFD";
  while (text.ends_with(replacement) || text.ends_with(' '))
    text.resize(text.size() - (text.ends_with(' ') ? 1 : replacement.size()));
  return text;
}

void TranslationJob::run_batch(std::span<Segment* const> segments, std::span<const std::size_t> batch) const {
  const auto has_stop_string = [&](std::span<const Token> tokens) {
    const std::string text = model_->tokenizers.target->decode(tokens);
    return before_stop(text, options_.stop).size() < text.size();
  };
  std::vector<SearchGoal> goals;
  for (const std::size_t i : batch) {
    const Segment& segment = *segments[i];
    for (int sample = 0; sample < samples_; ++sample) {
      SearchGoal& goal =
          goals.emplace_back(SearchGoal{segment.source, segment.max_length, detail::random_bits(segment.key, sample)});
      if (!options_.stop.empty()) goal.stops = has_stop_string;
      if (segment.on_text && sample == 0)
        goal.on_settled = [&](std::span<const Token> tokens) { segment.on_text(settled_text(tokens)); };
    }
  }
  for (std::size_t goal = 0; std::vector<Found> & results : search(*model_.stepper(), goals, settings_))
    std::ranges::move(results, std::back_inserter(segments[batch[goal++ / samples_]]->found));
}

Tokens TranslationJob::without_end(const Found& found) const {
  const bool has_end = !found.tokens.empty() && found.tokens.back() == model_->tokenizers.target->special().end;
  return {found.tokens.begin(), found.tokens.end() - (has_end ? 1 : 0)};
}

Translation TranslationJob::join(std::span<const Segment* const> segments,
                                 const std::function<std::string(std::size_t)>& text_of) const {
  std::size_t count = 1;
  for (const Segment* segment : segments) count = std::max(count, segment->found.size());
  Translation translation;
  std::optional<std::size_t> cut_at;
  for (std::size_t rank = 0; rank < count; ++rank) {
    Hypothesis hypothesis{std::string(before_stop(text_of(rank), options_.stop))};
    if (!options_.sampling && std::ranges::count(translation.hypotheses, hypothesis.text, &Hypothesis::text) > 0)
      continue;
    for (const Segment* segment : segments) {
      const Found& found = segment->ranked(rank);
      hypothesis.log_probability += found.log_probability;
      hypothesis.tokens += static_cast<int>(found.tokens.size());
      if (!found.complete()) cut_at = found.tokens.size();
    }
    hypothesis.score = penalised(hypothesis.log_probability, hypothesis.tokens, settings_.length_penalty);
    translation.hypotheses.push_back(std::move(hypothesis));
  }
  if (cut_at) {
    translation.warnings.push_back(fmt::format("{} translation was stopped at the length limit of {} tokens",
                                               count > 1 || segments.size() > 1 ? "a" : "the", *cut_at));
  }
  return translation;
}

}  // namespace heed::inference
