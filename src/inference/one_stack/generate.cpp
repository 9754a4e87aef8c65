// Continuing texts, a token at a time.
#include <fmt/core.h>

#include <set>
#include <utility>

#include <heed/backend/hash.hpp>

#include "inference/one_stack/loaded_text_model.hpp"
#include "inference/search/search.hpp"
#include "support/limits.hpp"
#include "tokenize/chat/conversation.hpp"

namespace heed {
namespace {

using detail::LoadedTextModel;

/// One continuation under way.
class Row {
 public:
  Row(const LoadedTextModel& model, const GenerateOptions& options, const Tokens& prompt, std::size_t index,
      Continuation& result)
      : tokens(prompt),
        model_(&model),
        options_(&options),
        text_(*model.tokenizer, prompt),
        index_(index),
        result_(&result) {}

  /// Adds a token. False once it has finished.
  bool extend(std::vector<float> logits) {
    using enum Continuation::Finish;
    const Token token = choose(logits);
    if (std::ranges::count(model_->sampling.end_tokens, token) > 0) return finish(end_token);
    tokens.push_back(token);
    result_->ids.push_back(token);
    std::string& text = result_->text += text_.push(token);
    std::size_t stop = std::string::npos, certain = text.size();
    for (const std::string& string : options_->stop) {
      stop = std::min(stop, text.find(string, sent_));
      for (std::size_t at = sent_; at < certain; ++at)
        certain = string.starts_with(std::string_view(text).substr(at)) ? at : certain;
    }
    if (stop != std::string::npos) return text.resize(stop), finish(stop_string);
    send(certain);
    return std::ssize(result_->ids) < options_->max_length || finish(length);
  }

  Tokens tokens;  ///< with the prompt

 private:
  Token choose(std::vector<float>& logits) const {
    const SamplingDefaults& usual = model_->sampling;
    logits.resize(model_->tokenizer->size());
    if (const float penalty = options_->repetition_penalty.value_or(usual.repetition_penalty); penalty != 1) {
      for (const Token token : std::set(tokens.begin(), tokens.end()))
        logits[token] *= logits[token] < 0 ? penalty : 1 / penalty;
    }
    for (const Token token : usual.end_tokens) {
      if (std::ssize(result_->ids) < options_->min_length && token < std::ssize(logits)) logits[token] = -HUGE_VALF;
    }
    const Sampling sampling{options_->temperature.value_or(usual.temperature), options_->top_k.value_or(usual.top_k),
                            options_->top_p.value_or(usual.top_p)};
    const auto best = std::ranges::max_element(logits);
    if (!std::isfinite(*best)) throw Error("the model's output is not a number; its weights are damaged");
    if (sampling.temperature == 0) return static_cast<Token>(best - logits.begin());
    // Tokens below this, even millions of them, have less weight together than rounding takes from the rest.
    const float least = *best - 32 * sampling.temperature;
    std::vector<Candidate> candidates;
    for (Token token = 0; token < std::ssize(logits); ++token) {
      if (logits[token] >= least) candidates.push_back({token, logits[token]});
    }
    const std::uint64_t prompt =
        detail::random_bits(options_->seed, options_->first_prompt + index_ / options_->samples);
    const std::uint64_t key = detail::random_bits(prompt, index_ % options_->samples);
    return draw(candidates, sampling, detail::random_fraction(key, result_->ids.size()), options_->min_p).token;
  }

  void send(std::size_t end) {
    if (options_->on_text && end > sent_)
      options_->on_text(index_, std::string_view(result_->text).substr(sent_, end - sent_));
    sent_ = end;
  }

  bool finish(Continuation::Finish why) {
    if (why != Continuation::Finish::stop_string) result_->text += text_.finish();
    send(result_->text.size());
    result_->finish = why;
    return false;
  }

  const LoadedTextModel* model_;
  const GenerateOptions* options_;
  StreamDecoder text_;
  std::size_t index_, sent_ = 0;
  Continuation* result_;
};

models::States<axes::Seq> last_position(const models::States<axes::Seq>& states) {
  return slice<axes::Seq>(states, states.size<axes::Seq>() - 1, states.size<axes::Seq>());
}

/// A decoder that has read some rows. Their padding comes first, so that they all end at one position.
class CachedDecoder {
 public:
  explicit CachedDecoder(const TextModel& handle)
      : model_(LoadedTextModel::of(handle)), probes_(LoadedTextModel::probes_of(handle)) {}

  /// Takes the rows on until all have finished. If any outgrows the context, all must be of one length.
  void run(std::vector<Row> rows) {
    using namespace axes;
    const auto context = static_cast<std::size_t>(model_.config.max_positions);
    auto states = read(rows, context);
    while (true) {
      const auto logits = model_.logits(states).value();
      std::vector<int> parents;
      std::vector<Row> going;
      Tokens last, positions;
      for (int i = 0; Row & row : rows) {
        if (row.extend(logits.at<Batch, Seq>(i, 0).to_vector())) {
          parents.push_back(i);
          last.push_back(row.tokens.back());
          positions.push_back(static_cast<Token>(row.tokens.size() - 1 - dropped_));
          going.push_back(std::move(row));
        }
        ++i;
      }
      if (going.empty()) return;
      if (going.size() < rows.size()) cache_.reorder(parents);
      rows = std::move(going);
      if (rows.front().tokens.size() - dropped_ > context) {
        states = read(rows, context - context / 4);
        continue;
      }
      const auto column = [&](const Tokens& values) {
        return models::TokenIds<Seq>::from(values, Batch(rows.size()), Seq(1));
      };
      states = (*model_.decoder)(column(last), {.cache = &cache_, .probes = &probes_, .positions = column(positions)});
      if (!cached_.empty()) cached_.push_back(last.front());
    }
  }

 private:
  /// Reads the last `most` tokens of each row, and returns the states of the last. Neighbours that are equal are read
  /// once, and a single row goes on from what it shares with the one before.
  models::States<axes::Seq> read(std::span<const Row> rows, std::size_t most) {
    using namespace axes;
    dropped_ = rows.front().tokens.size() - std::min(most, rows.front().tokens.size());
    std::vector<std::span<const Token>> distinct;
    std::vector<int> parents;
    for (const Row& row : rows) {
      const auto own = std::span(row.tokens).subspan(dropped_);
      if (distinct.empty() || !std::ranges::equal(own, distinct.back())) distinct.push_back(own);
      parents.push_back(static_cast<int>(distinct.size()) - 1);
    }
    const auto tokens = detail::padded_rows(distinct, -1, true);
    const Index length = tokens.size<Seq>();
    const Index known = rows.size() > 1 ? 0 : std::ranges::mismatch(cached_, distinct.front()).in1 - cached_.begin();
    cache_.truncate(std::min(known, length - 1));
    cached_.clear();
    const auto positions = maximum(cast<Token>(repeat<"seq -> batch seq">(arange(Seq(length)), tokens.axis<Batch>()) -
                                               sum<Seq>(cast<Index>(tokens < 0))),
                                   0);
    std::optional<models::States<Seq>> states;
    // Once the last block has its keys and values, the last position alone matters.
    models::Probes<Seq> probes = probes_;
    auto& probe = probes[model_.config.layers - 1].residual_mid;
    if (probes_.empty()) probe = [](auto& x) { x = last_position(x); };
    while (cache_.length() < length) {
      const Index first = cache_.length();
      const Index end = std::min(length, first + std::max<Index>(16, limits::pass_tokens / std::ssize(distinct)));
      const auto part = slice<Seq>(tokens, first, end);
      models::Pass<Seq> pass{.cache = &cache_, .probes = &probes, .positions = slice<Seq>(positions, first, end)};
      if (distinct.size() > 1) pass.mask = part >= 0;
      states = last_position((*model_.decoder)(maximum(part, 0), pass));
    }
    if (rows.size() == 1) cached_.assign(distinct.front().begin(), distinct.front().end());
    cache_.reorder(parents);
    return select<Batch>(*states, Tensor<int, Batch>::from(parents, Batch(parents.size())));
  }

  const LoadedTextModel& model_;
  models::Probes<axes::Seq> probes_;
  models::Cache<> cache_;
  Tokens cached_;            ///< what the cache holds, if it has one row
  std::size_t dropped_ = 0;  ///< tokens that have left the context
};

void check(const GenerateOptions& options, const LoadedTextModel& model) {
  require_range("the longest continuation", options.max_length, 1, 1e9);
  require_range("the minimum length", options.min_length, 0, options.max_length);
  require_range("the number of samples", options.samples, 1, 1e6);
  require_range("min-p", options.min_p, 0, 1);
  validate(SamplingDefaults{options.temperature.value_or(1),
                            options.top_k.value_or(0),
                            options.top_p.value_or(1),
                            options.repetition_penalty.value_or(1),
                            {}},
           model.config);
  if (std::ranges::count(options.stop, "") > 0) throw UsageError("a stop string cannot be empty");
}

void warn_if_cut(const Tokens& prompt, int context, Continuation& result) {
  if (std::ssize(prompt) <= context) return;
  result.warnings.push_back(
      fmt::format("the prompt has {} tokens, and the model reads just the last {}", prompt.size(), context));
}

}  // namespace

std::vector<Continuation> LanguageModel::generate(std::span<const std::string> prompts,
                                                  const GenerateOptions& options) const {
  constexpr std::size_t most_rows = 16;
  check(options, *model_);
  std::vector<Continuation> results(prompts.size() * options.samples);
  std::vector<Tokens> encoded;
  for (const std::string& prompt : prompts) encoded.push_back(encode(prompt));
  std::vector<Row> rows;
  const auto run = [&] {
    model_->parallel_for(1, [&](std::size_t) { CachedDecoder(*this).run(std::exchange(rows, {})); });
  };
  // Rows that may outgrow the context go with those of their own length.
  const auto kind = [&](const Tokens& prompt) {
    return std::ssize(prompt) + options.max_length - 1 > context() ? prompt.size() : 0;
  };
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return encoded[i / options.samples].size(); });
  for (const std::size_t i : order) {
    const Tokens& prompt = encoded[i / options.samples];
    if (!rows.empty() && (rows.size() == most_rows || kind(rows.front().tokens) != kind(prompt))) run();
    warn_if_cut(prompt, context(), results[i]);
    rows.emplace_back(*model_, options, prompt, i, results[i]);
  }
  if (!rows.empty()) run();
  return results;
}

Continuation LanguageModel::generate(std::string_view prompt, const GenerateOptions& options) const {
  return generate(std::array{std::string(prompt)}, options).front();
}

struct detail::ChatState {
  LanguageModel model;
  CachedDecoder decoder{model};
  std::vector<ChatMessage> messages{};
};

Chat::Chat(const LanguageModel& model, const std::optional<std::string>& system)
    : state_(new detail::ChatState{model}) {
  if (system) state_->messages.push_back({"system", *system});
  std::vector<ChatMessage> trial = state_->messages;
  trial.push_back({"user", "?"});
  const LoadedTextModel& loaded = LoadedTextModel::of(model);
  with_context(loaded.name, [&] { return render_chat(*loaded.tokenizer, trial, true); });
}
Chat::Chat(Chat&&) noexcept = default;
Chat& Chat::operator=(Chat&&) noexcept = default;
Chat::~Chat() = default;

Continuation Chat::reply(std::string_view message, const GenerateOptions& options) {
  const LoadedTextModel& model = LoadedTextModel::of(state_->model);
  check(options, model);
  std::vector<ChatMessage> messages = state_->messages;
  messages.push_back({"user", std::string(message)});
  const Tokens prompt = encode_chat_prompt(*model.tokenizer, messages);
  if (prompt.empty()) throw Error("the model's chat template gives no text");
  Continuation result;
  warn_if_cut(prompt, state_->model.context(), result);
  model.parallel_for(1, [&](std::size_t) { state_->decoder.run({Row(model, options, prompt, 0, result)}); });
  messages.push_back({"assistant", result.text});
  state_->messages = std::move(messages);
  return result;
}

}  // namespace heed
