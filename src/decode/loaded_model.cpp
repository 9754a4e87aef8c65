#include "decode/loaded_model.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <heed/runtime.hpp>

#include "decode/make_translator.hpp"
#include "support/attention_names.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

std::shared_ptr<const detail::LoadedModel> load(const std::string& model, const LoadOptions& options) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  return std::make_shared<detail::LoadedModel>(open_model(model), options.precision,
                                               std::make_shared<ThreadPool>(options.threads));
}

}  // namespace

Translator make_translator(const StoredModel& model, ThreadPool& pool, Precision precision) {
  const std::shared_ptr<ThreadPool> borrowed(&pool, [](ThreadPool*) {});
  return Translator(std::make_shared<detail::LoadedModel>(model, precision, borrowed));
}

Translator::Translator(const std::string& model, const LoadOptions& options) : model_(load(model, options)) {}
Translator::Translator(std::shared_ptr<const detail::LoadedModel> model) : model_(std::move(model)) {}

int Translator::layers(AttentionKind kind) const { return layers_of(model_->config, kind); }
int Translator::heads() const { return model_->config.heads; }
const std::vector<std::string>& Translator::warnings() const { return model_->warnings; }

namespace detail {

LoadedModel::LoadedModel(const StoredModel& model, Precision chosen, std::shared_ptr<ThreadPool> workers)
    : config(model.config),
      generation(model.generation),
      warnings(model.warnings),
      tokenizers{model.source_tokenizer, model.target_tokenizer},
      precision(chosen),
      pool(std::move(workers)),
      engine(model.config, model.weights, precision, *pool) {
  const SpecialTokens special = tokenizers.target->special();
  for (const std::optional<Token>& token : {special.padding, special.start}) {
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

void LoadedModel::parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) const {
  struct Visit {
    std::atomic<int>& callers;
    bool alone = callers++ == 0;
    ~Visit() { --callers; }
  } const visit{callers_};

  const Runtime kernels({.threads = 1});  // the pool's threads compute as this one does
  if (pool->size() > 1 && (count > 1 || visit.alone)) return pool->for_each(count, work);
  for (std::size_t i = 0; i < count; ++i) work(i);
}

void LoadedModel::parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const {
  constexpr std::size_t group = 32;
  const auto do_group = [&](std::size_t g) {
    for (std::size_t i = g * group; i < std::min(count, (g + 1) * group); ++i) work(i);
  };
  count <= group ? do_group(0) : parallel_for((count + group - 1) / group, do_group);
}

}  // namespace detail
}  // namespace heed
