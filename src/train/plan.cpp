#include "train/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <heed/error.hpp>

#include "text/words.hpp"
#include "train/corpus/token_cache.hpp"
#include "train/defaults.hpp"
#include "train/memory.hpp"
#include "train/shape.hpp"

namespace heed {
namespace {

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : "; ") + part;
  return text;
}

void refuse_resuming(const RunFolder& folder, const std::vector<std::string>& differences) {
  if (differences.empty()) return;
  throw Error(fmt::format("cannot resume {0}: {1}. To start a new run from its model, use --init {0} and another --out",
                          folder.path().string(), joined(differences)));
}

void take_up_checkpoint(Plan& plan, const RunFolder& folder) {
  const TrainSettings& earlier = plan.checkpoint.emplace(folder.checkpoint()).settings;
  std::vector<std::string> differences = changes(plan.settings, earlier, Role::identity);
  // A model from --init brings its own shape, which is checked against the model itself.
  if (!earlier.init) {
    for (std::string& change : changes(plan.settings, earlier, Role::shape)) differences.push_back(std::move(change));
  }
  refuse_resuming(folder, differences);
  plan.changes = changes(plan.settings, earlier, Role::recipe);
  inherit(plan.settings, earlier);
}

std::vector<std::string> changed_data(const Digests& now, Digests before) {
  std::vector<std::string> differences;
  for (const auto& [part, digest] : now) {
    if (before[part] == digest) continue;
    differences.push_back(fmt::format("the {} data differs (it was {}, and is now {})", part, before[part], digest));
  }
  return differences;
}

StoredModel initial_model(const TrainSettings& settings, const std::string& name) {
  StoredModel model = open_model(name);
  TrainSettings actual = settings_of(model.config);
  actual.source_tokenizer = tokenizer_name(model.source_tokenizer->kind());
  actual.target_tokenizer = tokenizer_name(model.target_tokenizer->kind());
  actual.separate_vocab = !model.config.share_embeddings;
  if (const auto differences = changes(settings, actual, Role::shape); !differences.empty()) {
    throw UsageError(
        fmt::format("--init keeps the shape and vocabulary of {}, but {}; leave that out", name, joined(differences)));
  }
  return model;
}

StoredModel new_model(Plan& plan, const Warn& warn) {
  TrainSettings& settings = plan.settings;
  const TrainingText& text = plan.text;
  suggest_tokenizers(settings, text.sample.sources, text.sample.targets);
  // A checkpoint needs the vocabulary that it was trained with, even if its settings name no sample.
  if (!plan.checkpoint) suggest_vocabulary_sample(settings, text.training.count);
  const Tokenizers tokenizers = learn_tokenizers(text, settings, warn);
  StoredModel model;
  model.config = model_config(settings, tokenizers.source->size(), tokenizers.target->size());
  model.source_tokenizer = tokenizers.source;
  model.target_tokenizer = tokenizers.target;
  model.generation.max_source_length = static_cast<int>(*settings.max_length);
  return model;
}

double words_per_line(const std::vector<std::string>& lines) {
  double words = 0;
  for (const std::string& line : lines) words += static_cast<double>(split_words(line).size());
  return lines.empty() ? 0 : words / static_cast<double>(lines.size());
}

Workload tokenize_text(Plan& plan, const Team& team, ThreadPool& pool, const Warn& warn) {
  const Tokenizing how{{plan.model.source_tokenizer, plan.model.target_tokenizer},
                       static_cast<std::size_t>(*plan.settings.max_length)};
  const bool held_out = !has_validation_files(plan.settings);
  const TrainingTokens tokens =
      training_tokens(std::exchange(plan.text.training, {}), how, plan.settings.cache, pool, warn);
  plan.corpus = tokens.corpus;
  plan.corpus_origin = tokens.origin;
  plan.long_training = tokens.too_long;
  const std::int64_t validation_tokens =
      drop_long_pairs(plan.text.validation, how, held_out ? plan.long_training : plan.long_validation, pool);
  if (plan.corpus.size() == 0 || (!held_out && validation_tokens == 0)) {
    throw Error(fmt::format("no {} pair is left, as each has a side of more than {} tokens; raise --max-length",
                            plan.corpus.size() == 0 ? "training" : "validation", how.max_length));
  }
  return {plan.corpus.target_tokens(), validation_tokens, words_per_line(plan.text.validation.targets), team.workers()};
}

void check_room(const Plan& plan, const Team& team, std::size_t pairs) {
  std::vector<TrainingProcess> processes(team.processes().begin(), team.processes().end());
  processes[0].room = memory_room();  // this one has read the text since
  check_memory(plan.model.config, processes, plan.settings.average > 0, pairs);
}

/// A vocabulary that was learnt on other text may lack a whole script.
void warn_of_unknown_tokens(const Plan& plan, const Warn& warn) {
  const auto check = [&](std::string_view name, auto side, const TokenizerBase& tokenizer) {
    std::int64_t all = 0;
    std::int64_t unknown = 0;
    for (std::size_t i = 0; i < plan.corpus.size(); ++i) {
      const std::span<const Token> tokens = plan.corpus[i].*side;
      all += std::ssize(tokens) - 1;
      unknown += std::ranges::count(tokens, tokenizer.special().unknown);
      if (i % 65'536 == 0) plan.corpus.release();
    }
    if (100 * unknown <= all) return;
    warn(fmt::format("{}% of the {} tokens are unknown to the vocabulary of {}, which --init keeps",
                     100 * unknown / all, name, *plan.settings.init));
  };
  check("source", &TokenPair::source, *plan.model.source_tokenizer);
  check("target", &TokenPair::target, *plan.model.target_tokenizer);
}

void warn_of_snags(const Plan& plan, const Warn& warn) {
  const TrainSettings& settings = plan.settings;
  if (settings.init) warn_of_unknown_tokens(plan, warn);
  if (settings.holdout > 0 && has_validation_files(settings)) {
    warn("--holdout has no effect, as there are validation files");
  }
  if (settings.patience > 0 && plan.text.validation.size() == 0) {
    warn("--patience has no effect, as there is no validation text");
  }
}

}  // namespace

Plan make_plan(TrainSettings settings, const RunFolder& folder, const Team& team, ThreadPool& pool, const Warn& warn) {
  Plan plan;
  plan.settings = std::move(settings);
  if (folder.has_checkpoint()) take_up_checkpoint(plan, folder);
  check_complete(plan.settings);
  suggest_setup(plan.settings);

  // A run that was killed between its first checkpoint and its first model learns the same vocabulary again.
  if (plan.settings.init) {
    plan.model = initial_model(plan.settings, folder.has_model() ? folder.path().string() : *plan.settings.init);
  } else if (folder.has_model()) {
    plan.model = open_model(folder.path().string());
  } else {
    plan.model.config = model_config(plan.settings, 1, 1);  // refuses wrong sizes before any slow work
  }
  plan.text =
      read_training_text(plan.settings, plan.model.source_tokenizer ? 0 : vocabulary_sample(plan.settings), warn);
  if (plan.checkpoint) refuse_resuming(folder, changed_data(plan.text.digests, plan.checkpoint->digests));
  if (!plan.model.source_tokenizer) plan.model = new_model(plan, warn);
  plan.text.sample = {};
  release_buffers(pool);
  check_room(plan, team, plan.text.training.count);  // early, as tokenizing may take long
  suggest_recipe(plan.settings, plan.model.config, tokenize_text(plan, team, pool, warn));
  release_buffers(pool);
  check_room(plan, team, plan.corpus.size());
  warn_of_snags(plan, warn);
  return plan;
}

}  // namespace heed
