#include "inference/loaded_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "inference/make_translator.hpp"
#include "inference/network.hpp"
#include "inference/prepared_weights.hpp"
#include "inference/search/stepper.hpp"
#include "store/languages.hpp"
#include "store/model_folder.hpp"
#include "support/attention_names.hpp"
#include "support/limits.hpp"
#include "support/option_values.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

bool have_same_tokens(const PipelineTokenizer& a, const PipelineTokenizer& b) {
  if (a.size() != b.size()) return false;
  for (Token id = 0; id < a.size(); ++id) {
    if (a.spelling(id) != b.spelling(id)) return false;
  }
  return true;
}

/// Which of the things that the members of an ensemble must share two models do not, if any.
std::string_view difference(const StoredModel& a, const StoredModel& b) {
  if (a.config.family != b.config.family) return "their family";
  if (a.generation.prefix != b.generation.prefix) return "the --prefix that they were trained with";
  if (a.config.vocabulary != b.config.vocabulary || !have_same_tokens(*a.source_tokenizer, *b.source_tokenizer) ||
      !have_same_tokens(*a.target_tokenizer, *b.target_tokenizer))
    return "vocabulary; use the folders that heed train wrote for one text and one kind of tokenizer";
  const auto positions = [](const ModelConfig& config) {
    return config.family == Family::encoder_decoder ? longest_side(config, limits::tokens) : config.max_positions;
  };
  return positions(a.config) != positions(b.config) ? "their number of positions" : "";
}

inference::SearchSettings translation_settings(const StoredModel& model) {
  const GenerationDefaults& generation = model.generation;
  const SpecialTokens special = model.target_tokenizer->special();
  Tokens suppressed = generation.suppressed;
  // BART's targets open with the start token, so it has to write one.
  const bool writes_start = model.target_tokenizer->encode("").front() == special.start;
  for (const std::optional<Token>& token : {special.padding, writes_start ? std::nullopt : special.start}) {
    if (token && std::ranges::count(generation.end_tokens, *token) + std::ranges::count(suppressed, *token) == 0)
      suppressed.push_back(*token);
  }
  return {.vocabulary = model.config.vocabulary,
          .end_tokens = generation.end_tokens.empty() ? Tokens{special.end} : generation.end_tokens,
          .suppressed = suppressed,
          .beam = generation.beam,
          .length_penalty = generation.length_penalty,
          .min_length = generation.min_length,
          .no_repeat_ngram = generation.no_repeat_ngram,
          .repetition_penalty = generation.repetition_penalty,
          .start = model.config.start_token,
          .first = generation.first_token,
          .last = generation.last_token};
}

inference::SearchSettings continuation_settings(const StoredModel& model) {
  const PipelineTokenizer& tokenizer = *model.target_tokenizer;
  const SamplingDefaults& sampling = model.sampling;
  inference::SearchSettings settings{.vocabulary = model.config.vocabulary,
                                     .end_tokens = sampling.end_tokens,
                                     .no_repeat_ngram = sampling.no_repeat_ngram,
                                     .repetition_penalty = sampling.repetition_penalty,
                                     .temperature = sampling.temperature,
                                     .top_k = sampling.top_k,
                                     .top_p = sampling.top_p,
                                     .min_p = sampling.min_p,
                                     .continues_prompt = true,
                                     .scored = false};
  if (const auto end = tokenizer.named().eos; end && !settings.ends(*end)) settings.end_tokens.push_back(*end);
  for (Token row = tokenizer.size(); row < settings.vocabulary; ++row) settings.suppressed.push_back(row);
  return settings;
}

}  // namespace

Translator make_translator(const StoredModel& model, ThreadPool& pool, const LoadOptions& options) {
  return Translator(std::make_shared<LoadedModel>(model, pool, options));
}

TextModel make_text_model(const StoredModel& model, ThreadPool& pool, const LoadOptions& options) {
  return TextModel(std::make_shared<LoadedModel>(model, pool, options));
}

namespace detail {

LoadedModel::LoadedModel(std::span<const std::string> names, std::initializer_list<Family> suited,
                         const LoadOptions& options)
    : Workers(options.threads, options.device), precision(options.precision) {
  if (names.empty()) throw UsageError("an ensemble needs a model");
  const auto add = [&](const std::string& member) {
    // The weights are packed while the tokenizer loads, but a translator's start token may depend on that.
    StoredModel model = open_model(member, [&](const StoredModel& opened) {
      require_family(opened.config.family, suited, member);
      if (options.target_language.empty()) add_network(opened, options);
    });
    choose_languages(model, options.source_language, options.target_language);
    if (!options.target_language.empty()) add_network(model, options);
    return model;
  };
  const StoredModel first = add(names.front());
  for (const std::string& other : names.subspan(1)) {
    if (const std::string_view what = difference(first, add(other)); !what.empty())
      throw UsageError(
          fmt::format("{} and {} cannot form an ensemble, as they differ in {}", names.front(), other, what));
  }
  take_settings(first);
  name = names.front();
}

LoadedModel::LoadedModel(const StoredModel& model, const LoadOptions& options)
    : Workers(options.threads, options.device), precision(options.precision) {
  add_network(model, options);
  take_settings(model);
}

LoadedModel::LoadedModel(const StoredModel& model, ThreadPool& pool, const LoadOptions& options)
    : Workers(pool, options.device), precision(options.precision) {
  add_network(model, options);
  take_settings(model);
}

void LoadedModel::add_network(const StoredModel& model, const LoadOptions& options) {
  on_device([&] {
    PreparedWeights prepared(model, precision, pool(), options.dequantize);
    networks.push_back(std::make_shared<inference::Network>(
        model.config, prepared, model.adapter ? std::optional(model.adapter->lora) : std::nullopt));
  });
}

void LoadedModel::take_settings(const StoredModel& model) {
  name = model.folder.string();
  config = model.config;
  generation = model.generation;
  embedding = model.embedding.value_or(EmbeddingSettings());
  labels = model.labels;
  text_columns = model.text_columns;
  label_columns = model.label_columns;
  warnings = model.warnings;
  tokenizers = {model.source_tokenizer, model.target_tokenizer};
  tokenizer = model.target_tokenizer;
  sampling = model.sampling;
  search = translates() ? translation_settings(model) : continuation_settings(model);
}

int LoadedModel::layers(AttentionKind kind) const {
  return translates() && kind == AttentionKind::encoder ? config.encoder_layers : config.layers;
}

AttentionKind LoadedModel::last_stack() const { return inference::stack_of(kinds().back()); }

int LoadedModel::context() const { return translates() ? longest_side(config, limits::tokens) : config.max_positions; }

int LoadedModel::recorded_context() const {
  return std::min(context(), translates() ? limits::attended_tokens : limits::attended_positions);
}

std::pair<int, int> LoadedModel::shape_at(const ProbeSite& site) const {
  const int count = site.point == ProbePoint::embeddings ? 1 : layers(site.kind);
  if (std::ranges::count(kinds(), site.kind) == 0 || (site.kind == AttentionKind::cross && !site.is_in_attention()))
    throw UsageError(fmt::format("this model has no {} {}", name_of(site.kind), name_of(site.point)));
  if (site.layer < 0 || site.layer >= count)
    throw UsageError(fmt::format("there is no {}; the layers are 0 to {}", name_of(site), count - 1));
  if (site.point == ProbePoint::feed_forward_hidden) return {1, config.feed_forward};
  if (!site.has_heads()) return {1, config.width};
  const bool is_shared = site.point == ProbePoint::keys || site.point == ProbePoint::values;
  return {is_shared ? config.key_heads() : config.heads, config.head_size()};
}

ConditionedModel::ConditionedModel(std::shared_ptr<const LoadedModel> model, const Conditions& conditions)
    : model_(std::move(model)),
      prefix_(clean_text(conditions.prefix.value_or(model_->generation.prefix))),
      conditions_(conditions) {
  if (!prefix_.empty()) prefix_ += ' ';
  if (model_->networks.size() > 1 && !(conditions.ablated.empty() && conditions.interventions.empty()))
    throw UsageError("an ensemble cannot be ablated or steered");
  for (const Intervention& change : conditions.interventions) {
    const auto [heads, features] = model_->shape_at(change.site);
    if (change.head && !change.site.has_heads()) throw UsageError(name_of(change.site) + " has no heads");
    if (change.head) require_range("the head of " + name_of(change.site), *change.head, 0, heads - 1);
    if (change.position) require_range("the position", *change.position, 0, model_->context() - 1);
    if (!change.values.empty() && std::ssize(change.values) != heads * features) {
      throw UsageError(fmt::format("{} has {} features in this model, and the vector for it has {}",
                                   name_of(change.site), heads * features, change.values.size()));
    }
  }
  for (const HeadId& id : conditions.ablated) {
    const AttentionKind kind = model_->translates() ? id.kind : model_->last_stack();
    const int layers = model_->layers(kind), heads = model_->config.heads;
    if (id.kind == kind && id.layer >= 0 && id.layer < layers && id.head >= 0 && id.head < heads) continue;
    throw UsageError(fmt::format("cannot ablate {}: this model's {} attention has layers 0 to {} and heads 0 to {}",
                                 name_of(id), name_of(kind), layers - 1, heads - 1));
  }
}

Purpose ConditionedModel::purpose() const {
  const bool asks_for_translation = case_folded(prefix_).starts_with("translate ");
  return asks_for_translation ? Purpose::translation : model_->generation.purpose;
}

std::shared_ptr<inference::Stepper> ConditionedModel::stepper() const {
  std::vector<std::shared_ptr<inference::Stepper>> members;
  members.reserve(model_->networks.size());
  for (const auto& network : model_->networks) members.push_back(network->stepper(conditions_));
  return inference::ensemble_of(std::move(members));
}

}  // namespace detail
}  // namespace heed
