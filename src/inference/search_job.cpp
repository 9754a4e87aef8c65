#include "inference/search_job.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include <fmt/core.h>

#include <heed/backend/hash.hpp>

#include "inference/batches.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Enough rows that few steps are bound by reading the weights, even as sentences end, and few enough that the caches
/// of keys and values stay small. So larger weights take more.
std::size_t batch_rows(const detail::LoadedModel& model) {
  if (model.precision == Precision::int8) return 60;
  return model.config.width < 512 ? 64 : 96;
}
std::size_t batch_tokens(const detail::LoadedModel& model) { return 20 * std::max<std::size_t>(64, batch_rows(model)); }

/// With fewer rows than this, workers do better sharing each product than each reading all the weights.
constexpr std::size_t fewest_rows = 16;

int constraint(int option, int of_model) { return option == SearchOptions::off ? 0 : option == 0 ? of_model : option; }

void check(const SearchOptions& options, int longest) {
  require_range("the beam", options.beam.value_or(1), 1, limits::beam);
  require_range("the n-best count", options.n_best, 1, limits::beam);
  require_range("the length penalty", options.length_penalty.value_or(1), -limits::length_penalty,
                limits::length_penalty);
  require_range("the maximum length", options.max_length.value_or(1), 1, longest);
  require_range("the minimum length", constraint(options.min_length, 0), 0, options.max_length.value_or(longest));
  require_range("the n-gram size", constraint(options.no_repeat_ngram, 0), 0, limits::tokens);
  require_range("the repetition penalty", options.repetition_penalty.value_or(1), 1 / limits::repetition_penalty,
                limits::repetition_penalty);
  require_range("the maximum source length", options.max_source_length.value_or(2), 2, longest);
  if (options.batch_size < 0) throw UsageError("the batch size cannot be negative");
  if (options.sampling) {
    require_range("the temperature", options.sampling->temperature, limits::lowest_temperature,
                  limits::highest_temperature);
    require_range("top-p", options.sampling->top_p, 0, 1);
    if (options.sampling->top_k < 0) throw UsageError("top-k cannot be negative");
    if (options.beam.value_or(1) > 1)
      throw UsageError("sampling uses no beam; for several samples, ask for an n-best list");
  } else if (options.beam && options.n_best > *options.beam) {
    throw UsageError(
        fmt::format("a beam of {} cannot give the {} best; widen the beam", *options.beam, options.n_best));
  }
}

}  // namespace

SearchJob::SearchJob(const detail::LoadedModel& model, const SearchOptions& options, const Conditions& conditions)
    : model_(model),
      options_(options),
      conditions_(conditions),
      settings_{.vocabulary = model.config.vocabulary,
                .end = model.tokenizers.target->special().end,
                .suppressed = model.generation.suppressed,
                .beam = options.beam.value_or(std::max(model.generation.beam, options.n_best)),
                .n_best = options.n_best,
                .length_penalty = options.length_penalty.value_or(model.generation.length_penalty),
                .min_length = constraint(options.min_length, model.generation.min_length),
                .no_repeat_ngram = constraint(options.no_repeat_ngram, model.generation.no_repeat_ngram),
                .prefer_complete = !options.max_length,
                .end_tokens = model.generation.end_tokens,
                .start = model.config.start_token,
                .first = model.generation.first_token,
                .last = model.generation.last_token,
                .repetition_penalty = options.repetition_penalty.value_or(model.generation.repetition_penalty)},
      prefix_(model.prefix(conditions)) {
  check(options, longest_side(model.config, limits::tokens));
  model.check(conditions);
  if (options.n_best > 1)
    settings_.decode = [&model](const Tokens& tokens) { return clean_text(model.tokenizers.target->decode(tokens)); };
}

std::string SearchJob::take_prefix(std::string_view& line) const {
  const std::size_t end = line.substr(0, 18).find("<<");
  if (model_.tokenizers.source->kind() != TokenizerKind::marian || !line.starts_with(">>") || end == line.npos)
    return prefix_;
  const std::string token(line.substr(0, end + 2));
  line.remove_prefix(std::min(line.find_first_not_of(' ', token.size()), line.size()));
  return prefix_ + token + ' ';
}

std::size_t SearchJob::source_limit() const {
  return options_.max_source_length.value_or(
      longest_side(model_.config, std::min(model_.generation.max_source_length, limits::tokens)));
}

Segment SearchJob::make_segment(std::string_view text, std::size_t sentence, std::size_t part) const {
  Segment segment{.source = model_.tokenizers.source->encode(text), .goal = {}};
  // A target in characters can have many times the tokens of its source, but not many times its bytes.
  const bool spells = model_.tokenizers.target->kind() == TokenizerKind::character;
  const std::size_t size = std::max(segment.source.size(), spells ? text.size() : 0);
  const int stated =
      model_.generation.max_length > 0 ? std::min(model_.generation.max_length, limits::tokens) : limits::tokens;
  const int asked = constraint(options_.min_length, 0);  // it may pass the model's limit, as the model's own may not
  const int usual = static_cast<int>(std::min<std::size_t>(3 * size + 20 + (settings_.min_length - asked), stated));
  segment.goal.max_length = options_.max_length.value_or(longest_side(model_.config, usual + asked));
  if (const auto& sampling = options_.sampling) {
    using detail::random_bits;
    segment.goal.key =
        random_bits(random_bits(random_bits(sampling->seed, 0), sampling->first_sentence + sentence), part);
  }
  return segment;
}

std::size_t SearchJob::batch_sentences(std::size_t segments) const {
  const std::size_t rows_each = options_.sampling ? settings_.n_best : settings_.beam;
  const std::size_t most =
      options_.batch_size > 0 ? options_.batch_size : std::max<std::size_t>(1, batch_rows(model_) / rows_each);
  if (segments <= most && segments * rows_each <= fewest_rows) return most;
  const std::size_t workers = model_.pool->size();
  return std::min(most, (segments + workers - 1) / workers);
}

void SearchJob::run(std::span<Segment* const> segments, bool reports_progress) const {
  std::vector<std::size_t> lengths(segments.size());
  std::transform(segments.begin(), segments.end(), lengths.begin(),
                 [](const Segment* segment) { return segment->source.size(); });
  const auto batches = form_batches(lengths, {batch_sentences(segments.size()), batch_tokens(model_)});

  const double total = std::accumulate(lengths.begin(), lengths.end(), 0.0);
  std::atomic<std::size_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  model_.parallel_for(batches.size(), [&](std::size_t b) {
    run_batch(segments, batches[b]);
    for (const std::size_t i : batches[b]) done += lengths[i];
    if (reports_progress && options_.on_progress && std::this_thread::get_id() == caller)
      options_.on_progress(static_cast<double>(done) / total);
  });
}

void SearchJob::run_batch(std::span<Segment* const> segments, std::span<const std::size_t> batch) const {
  std::vector<Tokens> sources;
  std::vector<SearchGoal> goals;
  for (const std::size_t i : batch) {
    sources.push_back(segments[i]->source);
    goals.push_back(segments[i]->goal);
  }
  const std::unique_ptr<Stepper> stepper = model_.engine.begin(sources, conditions_.ablated);
  auto found = options_.sampling ? sample(*stepper, goals, settings_, *options_.sampling)
                                 : beam_search(*stepper, goals, settings_);
  for (std::size_t i = 0; i < batch.size(); ++i) segments[batch[i]]->found = std::move(found[i]);
}

Translation SearchJob::join(std::span<const Segment* const> segments,
                            const std::function<std::string(std::size_t)>& text_of) const {
  std::size_t count = 1;
  for (const Segment* segment : segments) count = std::max(count, segment->found.size());
  Translation translation;
  int cut_at = -1;
  for (std::size_t rank = 0; rank < count; ++rank) {
    Hypothesis hypothesis{text_of(rank)};
    if (!options_.sampling && std::ranges::count(translation.hypotheses, hypothesis.text, &Hypothesis::text) > 0)
      continue;
    for (const Segment* segment : segments) {
      const Found& found = segment->ranked(rank);
      hypothesis.log_probability += found.log_probability;
      hypothesis.tokens += found.length();
      if (!found.complete) cut_at = found.length();
    }
    hypothesis.score = penalised(hypothesis.log_probability, hypothesis.tokens, settings_.length_penalty);
    translation.hypotheses.push_back(std::move(hypothesis));
  }
  if (cut_at >= 0) {
    translation.warnings.push_back(fmt::format("{} translation was stopped at the length limit of {} tokens",
                                               count > 1 || segments.size() > 1 ? "a" : "the", cut_at));
  }
  return translation;
}

}  // namespace heed
