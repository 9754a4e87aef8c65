#include "inference/loaded_model.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "inference/make_translator.hpp"
#include "support/attention_names.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Which of the things that the members of an ensemble must share two models do not, if any.
std::string_view difference(const StoredModel& a, const StoredModel& b) {
  const auto files = [](const StoredModel& model) {
    return tokenizer_files({model.source_tokenizer, model.target_tokenizer});
  };
  if (a.generation.prefix != b.generation.prefix) return "the --prefix that they were trained with";
  if (files(a) != files(b) || a.config.vocabulary != b.config.vocabulary)
    return "vocabulary; use the folders that heed train wrote for one text and one kind of tokenizer";
  if (longest_side(a.config, limits::tokens) != longest_side(b.config, limits::tokens))
    return "their number of positions";
  return "";
}

std::shared_ptr<const detail::LoadedModel> load(std::span<const std::string> names, const LoadOptions& options) {
  if (names.empty()) throw UsageError("an ensemble needs a model");
  const auto pool = make_pool(options.threads);
  Engine engine;
  const auto add = [&](const std::string& name) {
    return open_model(name, [&](const ModelConfig& config, const WeightMap& weights) {
      require_family(config, {Family::encoder_decoder}, name);
      engine.add(config, weights, options.precision, *pool);
    });
  };
  const StoredModel first = add(names.front());
  for (const std::string& name : names.subspan(1)) {
    if (const std::string_view what = difference(first, add(name)); !what.empty())
      throw UsageError(
          fmt::format("{} and {} cannot form an ensemble, as they differ in {}", names.front(), name, what));
  }
  return std::make_shared<detail::LoadedModel>(first, std::move(engine), options.precision, pool);
}

}  // namespace

Translator make_translator(const StoredModel& model, ThreadPool& pool, Precision precision) {
  return Translator(std::make_shared<detail::LoadedModel>(model, Engine(model.config, model.weights, precision, pool),
                                                          precision, borrow_pool(pool)));
}

Translator::Translator(const std::string& model, const LoadOptions& options) : model_(load({&model, 1}, options)) {}
Translator::Translator(std::shared_ptr<const detail::LoadedModel> model) : model_(std::move(model)) {}

Translator Translator::ensemble(const std::vector<std::string>& models, const LoadOptions& options) {
  return Translator(load(models, options));
}

int Translator::layers(AttentionKind kind) const { return layers_of(model_->config, kind); }
int Translator::heads() const { return model_->config.heads; }
const std::vector<std::string>& Translator::warnings() const { return model_->warnings; }

namespace detail {

LoadedModel::LoadedModel(const StoredModel& model, Engine prepared, Precision chosen,
                         std::shared_ptr<ThreadPool> workers)
    : Workers(std::move(workers)),
      config(model.config),
      generation(model.generation),
      warnings(model.warnings),
      tokenizers{model.source_tokenizer, model.target_tokenizer},
      precision(chosen),
      engine(std::move(prepared)) {
  const SpecialTokens special = tokenizers.target->special();
  // BART's targets open with the start token, so it has to write one.
  const bool writes_start = tokenizers.target->encode("").front() == special.start;
  for (const std::optional<Token>& token : {special.padding, writes_start ? std::nullopt : special.start}) {
    if (token && std::ranges::count(generation.end_tokens, *token) == 0) generation.suppressed.push_back(*token);
  }
  std::sort(generation.suppressed.begin(), generation.suppressed.end());
}

void LoadedModel::check(const Conditions& conditions) const {
  if (engine.is_ensemble() && !conditions.ablated.empty())
    throw UsageError("an ensemble cannot have heads switched off");
  for (const HeadId& id : conditions.ablated) {
    const int layers = layers_of(config, id.kind);
    if (id.layer >= 0 && id.layer < layers && id.head >= 0 && id.head < config.heads) continue;
    throw UsageError(fmt::format("cannot switch off {}: this model's {} attention has layers 0 to {} and heads 0 to {}",
                                 name_of(id), name_of(id.kind), layers - 1, config.heads - 1));
  }
}

std::string LoadedModel::prefix(const Conditions& conditions) const {
  const std::string text = clean_text(conditions.prefix.value_or(generation.prefix));
  return text.empty() ? text : text + ' ';
}

}  // namespace detail
}  // namespace heed
