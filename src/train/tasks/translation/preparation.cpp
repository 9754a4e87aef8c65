#include "train/tasks/translation/preparation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <heed/error.hpp>

#include "device/cpu/runtime.hpp"
#include "store/model_folder.hpp"
#include "train/tasks/translation/corpus/token_cache.hpp"
#include "train/tasks/translation/defaults.hpp"
#include "train/tasks/translation/new_characters.hpp"
#include "support/words.hpp"
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

StoredModel initial_model(const TrainSettings& settings, const std::string& name) {
  StoredModel model = open_model(name);
  if (model.config.family != Family::encoder_decoder)
    throw UsageError(fmt::format(
        "{} is no translation model{}", name,
        model.config.family == Family::decoder ? "; fine-tune it with --text" : ", and heed trains no encoders"));
  check_shape_kept(settings, model);
  if (const auto asked = static_cast<int>(*settings.max_length); longest_side(model.config, asked) < asked)
    throw UsageError(
        fmt::format("{} has {} positions; set --max-length to that or less", name, model.config.max_positions));
  return model;
}

StoredModel new_model(const TrainingText& text, const RunContext& run) {
  TrainSettings& settings = run.settings;
  suggest_tokenizers(settings, text.sample.sources, text.sample.targets);
  // A checkpoint needs the vocabulary that it was trained with, even if its settings name no sample.
  if (!run.checkpoint) suggest_vocabulary_sample(settings, text.training.count);
  const Tokenizers tokenizers = learn_tokenizers(text, settings, run.warn);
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

bool is_reversible(const TranslationData& data, const TrainSettings& settings) {
  return data.model.source_tokenizer == data.model.target_tokenizer && source_prefix(settings).empty();
}

/// The intersection of the two sides' histograms of tokens, without end tokens, in a sample of the pairs.
double shared_tokens(const TranslationData& data) {
  const std::size_t count = std::min<std::size_t>(data.corpus.size(), 2000);
  const auto shares = [&](auto side) {
    std::vector<double> counts(data.model.source_tokenizer->size());
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<const Token> tokens = data.corpus[i * data.corpus.size() / count].*side;
      for (const Token token : tokens.first(tokens.size() - 1)) ++counts[token];
    }
    const double all = std::max(1.0, std::reduce(counts.begin(), counts.end()));
    for (double& each : counts) each /= all;
    data.corpus.release();
    return counts;
  };
  const std::vector<double> source = shares(&TokenPair::source), target = shares(&TokenPair::target);
  return std::transform_reduce(source.begin(), source.end(), target.begin(), 0.0, std::plus(), std::ranges::min);
}

Workload tokenize_text(TranslationData& data, const RunContext& run) {
  ThreadPool& pool = pool_of(run.runtime);
  const Tokenizing how{{data.model.source_tokenizer, data.model.target_tokenizer},
                       static_cast<std::size_t>(*run.settings.max_length),
                       source_prefix(run.settings)};
  const bool held_out = !has_validation_files(run.settings);
  const TrainingTokens tokens =
      training_tokens(std::exchange(data.text.training, {}), how, run.settings.cache, pool, run.warn);
  data.corpus = tokens.corpus;
  data.corpus_origin = tokens.origin;
  data.long_training = tokens.too_long;
  const std::int64_t validation_tokens =
      drop_long_pairs(data.text.validation, how, held_out ? data.long_training : data.long_validation, pool);
  if (data.corpus.size() == 0 || (!held_out && validation_tokens == 0)) {
    throw Error(fmt::format("no {} pair is left, as each has a side of more than {} tokens; raise --max-length",
                            data.corpus.size() == 0 ? "training" : "validation", how.max_length));
  }
  const bool reversible = is_reversible(data, run.settings);
  return {data.corpus.target_tokens(), validation_tokens, words_per_line(data.text.validation.targets), run.workers,
          data.corpus.source_tokens(), reversible,        reversible ? shared_tokens(data) : 0};
}

/// A vocabulary of words that was learnt on other text may lack many.
void warn_of_unknown_tokens(const TranslationData& data, const RunContext& run) {
  const auto check = [&](std::string_view name, auto side, const TokenizerBase& tokenizer) {
    std::int64_t all = 0;
    std::int64_t unknown = 0;
    for (std::size_t i = 0; i < data.corpus.size(); ++i) {
      const std::span<const Token> tokens = data.corpus[i].*side;
      all += std::ssize(tokens) - 1;
      unknown += std::ranges::count(tokens, tokenizer.special().unknown);
      if (i % 65'536 == 0) data.corpus.release();
    }
    if (100 * unknown <= all) return;
    run.warn(fmt::format("{}% of the {} tokens are unknown to the vocabulary of {}, which --init keeps",
                         100 * unknown / all, name, *run.settings.init));
  };
  check("source", &TokenPair::source, *data.model.source_tokenizer);
  check("target", &TokenPair::target, *data.model.target_tokenizer);
}

void warn_of_snags(const TranslationData& data, const RunContext& run) {
  const TrainSettings& settings = run.settings;
  if (settings.init) warn_of_unknown_tokens(data, run);
  if (settings.holdout > 0 && has_validation_files(settings)) {
    run.warn("--holdout has no effect, as there are validation files");
  }
  if (settings.r_drop > 0 && settings.dropout == 0 && settings.token_dropout == 0) {
    run.warn("--r-drop has no effect, as --dropout is 0");
  }
  if (settings.patience > 0 && data.text.validation.size() == 0) {
    run.warn("--patience has no effect, as there is no validation text");
  }
}

}  // namespace

TranslationData prepare_translation(const RunContext& run) {
  TrainSettings& settings = run.settings;
  check_for_pairs(settings);
  suggest_setup(settings);

  // A run that began with version 1 of the checkpoint goes on with the split and the vocabulary that it had.
  const bool first_rules = run.checkpoint && !run.checkpoint->digests.contains("rules");
  TranslationData data;
  // A run that was killed between its first checkpoint and its first model learns the same vocabulary again.
  if (settings.init) {
    data.model = initial_model(settings, run.folder.has_model() ? run.folder.path().string() : *settings.init);
  } else if (run.folder.has_model()) {
    data.model = open_model(run.folder.path().string());
  } else {
    data.model.config = model_config(settings, 1, 1);  // refuses wrong sizes before any slow work
  }
  data.text = read_training_text(settings, data.model.source_tokenizer ? 0 : vocabulary_sample(settings), run.warn,
                                 first_rules);
  if (!first_rules) data.text.digests["rules"] = "version 2";
  run.check_data(data.text.digests);
  if (!data.model.source_tokenizer) data.model = new_model(data.text, run);
  data.text.sample = {};
  std::string& prefix = data.model.generation.prefix;
  if (!run.checkpoint && !prefix.empty()) suggest(settings.prefix, prefix);
  prefix = settings.prefix.value_or(prefix);
  data.text.alphabet.sources.push_back(prefix);
  if (settings.init && !first_rules) add_missing_characters(data.model, data.text.alphabet, run.warn);
  if (settings.bidirectional > 0 && !is_reversible(data, settings))
    throw UsageError(
        "--bidirectional needs one vocabulary for both sides, as from one --tokenizer, and no --prefix; "
        "--bidirectional 0 turns it off, also in a settings file");
  run.check_memory(data.model.config, data.text.training.count);  // early, as tokenizing may take long
  suggest_recipe(settings, data.model.config, tokenize_text(data, run));
  run.check_memory(data.model.config, data.corpus.size());
  warn_of_snags(data, run);
  return data;
}

}  // namespace heed
