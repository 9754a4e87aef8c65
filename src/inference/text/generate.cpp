// Continuing texts and conversations.
#include <heed/language_model.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <utility>

#include <heed/backend/hash.hpp>

#include "inference/loaded_model.hpp"
#include "inference/search/stepper.hpp"
#include "inference/text/streaming.hpp"
#include "tokenize/chat/conversation.hpp"

namespace heed {
namespace {

using inference::Found;

/// The text of what one goal has written. A special token is left out unless a stop string spells it.
class ContinuedText {
 public:
  ContinuedText(const PipelineTokenizer& tokenizer, const Tokens& prompt, const GenerateOptions& options,
                std::size_t index)
      : tokenizer_(tokenizer),
        options_(options),
        index_(index),
        decoder_(tokenizer, prompt),
        streamer_(options.stop, options.on_text, index) {}

  /// Every later call's tokens begin with these.
  void settle(std::span<const Token> tokens) {
    while (settled_ < tokens.size()) text_ += text_of(tokens[settled_++], decoder_);
    streamer_.show(text_);
  }

  bool has_stop_string(std::span<const Token> tokens) const {
    // The settled text has none, so one can begin only near its end.
    const std::size_t reach = std::ranges::max(options_.stop, {}, &std::string::size).size();
    const std::string end = text_.substr(text_.size() - std::min(reach, text_.size())) + unsettled(tokens, false);
    return inference::before_stop(end, options_.stop).size() < end.size();
  }

  Continuation result(const Found& found, std::size_t rank) {
    Tokens ids = found.tokens;
    if (found.finish == Continuation::Finish::end_token) ids.pop_back();
    const std::string text(inference::before_stop(text_ + unsettled(ids, true), options_.stop));
    if (rank > 0) streamer_ = {options_.stop, options_.on_text, index_ + rank};
    streamer_.finish(text);
    return {text, std::move(ids), found.finish, {}};
  }

 private:
  std::string text_of(Token token, StreamDecoder& decoder) const {
    if (options_.stop.empty() || !tokenizer_.is_special(token)) return decoder.push(token);
    const std::string spelling = tokenizer_.spelling(token);
    const auto spells = [&](const std::string& stop) { return stop.find(spelling) != std::string::npos; };
    return std::ranges::any_of(options_.stop, spells) ? spelling : "";
  }

  std::string unsettled(std::span<const Token> tokens, bool is_whole) const {
    StreamDecoder decoder = decoder_;
    std::string text;
    for (const Token token : tokens.subspan(settled_)) text += text_of(token, decoder);
    return is_whole ? text + decoder.finish() : text;
  }

  const PipelineTokenizer& tokenizer_;
  const GenerateOptions& options_;
  std::size_t index_;  ///< of its first result
  StreamDecoder decoder_;
  inference::TextStreamer streamer_;
  std::string text_;
  std::size_t settled_ = 0;
};

int longest_continuation(const LoadedModel& model, const GenerateOptions& options) {
  if (options.max_length != 0) return options.max_length;
  const int own = model.sampling.max_length > 0 ? model.sampling.max_length : std::max(256, model.sampling.min_length);
  return std::max(own, options.min_length);
}

/// One call's continuations. Each sample is a goal of its own, while a beam gives all of a prompt's results.
class GenerationJob {
 public:
  /// Throws UsageError.
  GenerationJob(const LoadedModel& model, const GenerateOptions& options)
      : model_(model), options_(options), settings_(model.search), max_length_(longest_continuation(model, options)) {
    const bool asks_for_sampling = options.top_k || options.top_p || options.min_p > 0.0F;
    settings_.beam = options.beam.value_or(settings_.beam);
    settings_.n_best = settings_.beam > 1 ? options.samples : 1;
    settings_.length_penalty = options.length_penalty.value_or(settings_.length_penalty);
    settings_.min_length =
        options.min_length > 0 ? options.min_length : std::min(model.sampling.min_length, max_length_);
    settings_.drafts = options.draft;
    settings_.no_repeat_ngram = options.no_repeat_ngram.value_or(settings_.no_repeat_ngram);
    settings_.repetition_penalty = options.repetition_penalty.value_or(settings_.repetition_penalty);
    settings_.temperature =
        options.temperature.value_or(options.beam && !asks_for_sampling ? 0 : settings_.temperature);
    settings_.top_k = options.top_k.value_or(settings_.top_k);
    settings_.top_p = options.top_p.value_or(settings_.top_p);
    settings_.min_p = options.min_p.value_or(settings_.min_p);
    require_range("the longest continuation", max_length_, 1, 1e9);
    require_range("the minimum length", options.min_length, 0, max_length_);
    require_range("the number of samples", options.samples, 1, 1e6);
    inference::validate(settings_);
    inference::validate(options.stop);
  }

  /// Batches of goals, each of which is named by the index of its first result.
  std::vector<std::vector<std::size_t>> batches(std::span<const Tokens> prompts) const {
    constexpr int most_rows = 16;
    const auto length_of = [&](std::size_t goal) { return std::ssize(prompts[goal / options_.samples]); };
    // Rows that may outgrow the context go with those of their own length.
    const auto kind = [&](std::size_t goal) {
      return length_of(goal) + max_length_ - 1 > model_.context() ? length_of(goal) : 0;
    };
    std::vector<std::size_t> goals;
    for (std::size_t i = 0; i < prompts.size() * options_.samples; i += settings_.n_best) goals.push_back(i);
    std::ranges::stable_sort(goals, {}, length_of);
    std::vector<std::vector<std::size_t>> batches;
    for (const std::size_t goal : goals) {
      if (batches.empty() || (std::ssize(batches.back()) + 1) * settings_.beam > most_rows ||
          kind(batches.back().front()) != kind(goal))
        batches.emplace_back();
      batches.back().push_back(goal);
    }
    return batches;
  }

  /// Fills the batch's results, under the model's Workers.
  void run(inference::Stepper& stepper, std::span<const Tokens> prompts, std::span<const std::size_t> batch,
           std::span<Continuation> results) const {
    std::deque<ContinuedText> texts;
    std::vector<inference::SearchGoal> goals;
    for (const std::size_t index : batch) {
      const std::size_t number = index / options_.samples;
      const std::uint64_t key = detail::random_bits(options_.seed, options_.first_prompt + number);
      ContinuedText& text = texts.emplace_back(*model_.tokenizer, prompts[number], options_, index);
      goals.push_back({prompts[number], max_length_, detail::random_bits(key, index % options_.samples)});
      goals.back().on_settled = [&text](std::span<const Token> tokens) { text.settle(tokens); };
      if (!options_.stop.empty())
        goals.back().stops = [&text](std::span<const Token> tokens) { return text.has_stop_string(tokens); };
    }
    const std::vector<std::vector<Found>> found = inference::search(stepper, goals, settings_);
    for (std::size_t goal = 0; goal < goals.size(); ++goal) {
      for (std::size_t rank = 0; std::cmp_less(rank, settings_.n_best); ++rank) {
        // Where bans leave a beam too few continuations, the last stands in for the rest.
        Continuation& result = results[batch[goal] + rank];
        result = texts[goal].result(found[goal][std::min(rank, found[goal].size() - 1)], rank);
        result.cached_tokens = static_cast<int>(stepper.reused());
        if (std::ssize(goals[goal].prompt) <= model_.context()) continue;
        result.warnings.push_back(fmt::format("the prompt has {} tokens, and the model reads just the last {}",
                                              goals[goal].prompt.size(), model_.context()));
      }
    }
  }

 private:
  const LoadedModel& model_;
  const GenerateOptions& options_;
  inference::SearchSettings settings_;
  int max_length_;
};

/// The prompt for a reply of `reply_length` tokens. If the context has no room for that, whole turns go from the start,
/// until half of it is free, so that several more turns can reuse the KV cache. The system message stays.
Tokens fitting_prompt(const LoadedModel& model, std::vector<ChatMessage>& messages, int reply_length) {
  Tokens prompt = encode_chat_prompt(*model.tokenizer, messages);
  const int context = model.context();
  if (std::ssize(prompt) + std::min(reply_length, context / 4) <= context) return prompt;
  const std::ptrdiff_t kept = messages.front().role == "system" ? 1 : 0;
  while (std::ssize(prompt) > context / 2 && std::ssize(messages) > kept + 2) {
    messages.erase(messages.begin() + kept, messages.begin() + kept + 2);
    prompt = encode_chat_prompt(*model.tokenizer, messages);
  }
  return prompt;
}

}  // namespace

std::vector<Continuation> LanguageModel::generate(std::span<const std::string> prompts,
                                                  const GenerateOptions& options) const {
  const ConditionedModel model(*this);
  const GenerationJob job(*model, options);
  std::vector<Tokens> encoded;
  for (const std::string& prompt : prompts) encoded.push_back(encode(prompt));
  std::vector<Continuation> results(prompts.size() * options.samples);
  for (const std::vector<std::size_t>& batch : job.batches(encoded))
    model->run([&] { job.run(*model.stepper(), encoded, batch, results); });
  return results;
}

Continuation LanguageModel::generate(std::string_view prompt, const GenerateOptions& options) const {
  return generate(std::array{std::string(prompt)}, options).front();
}

struct detail::ChatState {
  ConditionedModel model;
  /// It keeps the KV cache of the last turn, which the next prompt begins with.
  std::shared_ptr<inference::Stepper> stepper{};
  std::vector<ChatMessage> messages{};
};

Chat::Chat(const LanguageModel& model, const std::optional<std::string>& system)
    : state_(new detail::ChatState{ConditionedModel(model)}) {
  if (system) state_->messages.push_back({"system", *system});
  std::vector<ChatMessage> trial = state_->messages;
  trial.push_back({"user", "?"});
  const LoadedModel& loaded = *state_->model;
  with_context(loaded.name, [&] { return render_chat(*loaded.tokenizer, trial, true); });
  loaded.on_device([&] { state_->stepper = state_->model.stepper(); });
}
Chat::Chat(Chat&&) noexcept = default;
Chat& Chat::operator=(Chat&&) noexcept = default;
Chat::~Chat() = default;

Continuation Chat::reply(std::string_view message, const GenerateOptions& options) {
  const LoadedModel& model = *state_->model;
  GenerateOptions one = options;
  one.samples = 1;
  const GenerationJob job(model, one);
  std::vector<ChatMessage> messages = state_->messages;
  messages.push_back({"user", std::string(message)});
  const std::size_t before = messages.size();
  const Tokens prompt = fitting_prompt(model, messages, longest_continuation(model, options));
  if (prompt.empty()) throw Error("the model's chat template gives no text");
  Continuation result;
  model.run([&] { job.run(*state_->stepper, {&prompt, 1}, std::array<std::size_t, 1>{0}, {&result, 1}); });
  if (const std::size_t turns = (before - messages.size()) / 2; turns > 0)
    result.warnings.push_back(fmt::format("the conversation outgrew the context, so the model forgets its oldest {}",
                                          turns == 1 ? "turn" : fmt::format("{} turns", turns)));
  messages.push_back({"assistant", result.text});
  state_->messages = std::move(messages);
  return result;
}

}  // namespace heed
