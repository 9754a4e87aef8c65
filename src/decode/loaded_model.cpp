#include "decode/loaded_model.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "decode/make_translator.hpp"
#include "support/attention_names.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

std::shared_ptr<const detail::LoadedModel> load(const std::string& model, const LoadOptions& options) {
  const auto pool = make_pool(options.threads);
  const StoredModel stored = open_model(model);
  require_family(stored.config, {Family::encoder_decoder}, model);
  return std::make_shared<detail::LoadedModel>(stored, options.precision, pool);
}

}  // namespace

Translator make_translator(const StoredModel& model, ThreadPool& pool, Precision precision) {
  return Translator(std::make_shared<detail::LoadedModel>(model, precision, borrow_pool(pool)));
}

Translator::Translator(const std::string& model, const LoadOptions& options) : model_(load(model, options)) {}
Translator::Translator(std::shared_ptr<const detail::LoadedModel> model) : model_(std::move(model)) {}

int Translator::layers(AttentionKind kind) const { return layers_of(model_->config, kind); }
int Translator::heads() const { return model_->config.heads; }
const std::vector<std::string>& Translator::warnings() const { return model_->warnings; }

namespace detail {

LoadedModel::LoadedModel(const StoredModel& model, Precision chosen, std::shared_ptr<ThreadPool> workers)
    : Workers(std::move(workers)),
      config(model.config),
      generation(model.generation),
      warnings(model.warnings),
      tokenizers{model.source_tokenizer, model.target_tokenizer},
      precision(chosen),
      engine(model.config, model.weights, precision, *pool) {
  const SpecialTokens special = tokenizers.target->special();
  // BART's targets open with the start token, so it has to write one.
  const bool writes_start = tokenizers.target->encode("").front() == special.start;
  for (const std::optional<Token>& token : {special.padding, writes_start ? std::nullopt : special.start}) {
    if (token && std::ranges::count(generation.end_tokens, *token) == 0) generation.suppressed.push_back(*token);
  }
  std::sort(generation.suppressed.begin(), generation.suppressed.end());
}

void LoadedModel::check(const Conditions& conditions) const {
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
