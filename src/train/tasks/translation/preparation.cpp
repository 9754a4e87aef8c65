#include "train/tasks/translation/preparation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <heed/error.hpp>

#include "device/runtime.hpp"
#include "document/purpose.hpp"
#include "store/languages.hpp"
#include "store/model_folder.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"
#include "train/settings/model_settings.hpp"
#include "train/tasks/translation/corpus/token_cache.hpp"
#include "train/tasks/translation/new_characters.hpp"
#include "train/tasks/translation/settings.hpp"

namespace heed {
namespace {

StoredModel initial_model(const RunContext& run, const Choices& given, int max_length) {
  const std::string name = run.starting_name();
  StoredModel model = run.starting_model();
  if (model.config.family != Family::encoder_decoder)
    throw UsageError(fmt::format("{} is no translation model{}", name,
                                 model.config.family == Family::decoder ? "; fine-tune it with --text"
                                                                        : "; give it labelled texts with --data"));
  check_shape_kept(given, model);
  choose_languages(model, given.get<std::string>("source-language").value_or(""),
                   given.get<std::string>("target-language").value_or(""));
  if (given.has("max-length") && longest_side(model.config, max_length) < max_length)
    throw UsageError(
        fmt::format("{} has {} positions; set --max-length to that or less", name, model.config.max_positions));
  return model;
}

std::string with_space_after(const std::string& prefix) {
  const std::string text = clean_text(prefix);
  return text.empty() ? text : text + ' ';
}

/// Gives a new model its tokenizers, and the sizes that follow from them.
void learn_vocabulary(TranslationData& data, Resolver& resolve, const RunContext& run) {
  const TrainingText& text = data.text;
  // A checkpoint needs the vocabulary that it was trained with, so the size of the corpus must not change its sample.
  const VocabularySettings vocabulary =
      resolve_vocabulary(resolve, text.sample.sources, text.sample.targets, run.checkpoint ? 0 : text.training.count);
  const Tokenizers tokenizers = learn_tokenizers(text, vocabulary, data.prefix, run.warn);
  StoredModel& model = data.model;
  model.source_tokenizer = tokenizers.source;
  model.target_tokenizer = tokenizers.target;
  model.config.source_vocabulary = tokenizers.source->size();
  model.config.vocabulary = tokenizers.target->size();
  if (vocabulary.separate) model.config.share_embeddings = false;
  validate(model.config);
}

/// Enough pairs to tell how long they are.
constexpr std::size_t pairs_to_measure = 2000;

/// The default limit rises if it would skip more than a twentieth of the sample, until it skips about a hundredth.
int fitting_max_length(const TranslationData& data) {
  const ParallelText& sample = data.text.sample;
  std::vector<int> lengths(std::min(sample.size(), pairs_to_measure));
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const std::size_t at = i * sample.size() / lengths.size();
    lengths[i] = static_cast<int>(std::max(data.model.source_tokenizer->encode(data.prefix + sample.sources[at]).size(),
                                           data.model.target_tokenizer->encode(sample.targets[at]).size()));
  }
  std::ranges::sort(lengths);
  int limit = data.files.max_length;
  if (lengths[lengths.size() * 95 / 100] > limit) limit = (lengths[lengths.size() * 99 / 100] + 63) / 64 * 64;
  return longest_side(data.model.config, std::min<int>(limit, limits::tokens));
}

int rules_of(const Checkpoint& checkpoint) {
  const auto found = checkpoint.digests.find("rules");
  return found == checkpoint.digests.end() ? 1 : found->second == "version 2" ? 2 : 3;
}

double words_per_line(const std::vector<std::string>& lines) {
  double words = 0;
  for (const std::string& line : lines) words += static_cast<double>(split_words(line).size());
  return lines.empty() ? 0 : words / static_cast<double>(lines.size());
}

bool is_reversible(const TranslationData& data) {
  return data.model.source_tokenizer == data.model.target_tokenizer && data.prefix.empty();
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
                       static_cast<std::size_t>(data.files.max_length),
                       data.prefix};
  const bool held_out = !data.files.validation;
  const TrainingTokens tokens =
      training_tokens(std::exchange(data.text.training, {}), how, data.files.cache, pool, run.warn);
  data.corpus = tokens.corpus;
  data.corpus_origin = tokens.origin;
  data.long_training = tokens.too_long;
  const std::int64_t validation_tokens =
      drop_long_pairs(data.text.validation, how, held_out ? data.long_training : data.long_validation, pool);
  if (data.corpus.size() == 0 || (data.long_validation.count > 0 && validation_tokens == 0)) {
    throw Error(fmt::format("no {} pair is left, as each has a side of more than {} tokens; raise --max-length",
                            data.corpus.size() == 0 ? "training" : "validation", how.max_length));
  }
  if (!run.given.has("max-length") && data.long_training.count > data.corpus.size()) {
    throw Error(
        fmt::format("{} of {} pairs have a side of more than {} tokens, which is the most that the model can take; "
                    "split them, or give --max-length to train on the others alone",
                    data.long_training.count, data.long_training.count + data.corpus.size(), how.max_length));
  }
  const bool reversible = is_reversible(data);
  return {data.corpus.target_tokens(), validation_tokens, words_per_line(data.text.validation.targets), run.pace,
          data.corpus.source_tokens(), reversible,        reversible ? shared_tokens(data) : 0};
}

/// A vocabulary of words that was learnt on other text may lack many.
void warn_of_unknown_tokens(const TranslationData& data, const RunContext& run) {
  const auto check = [&](std::string_view name, auto side, const PipelineTokenizer& tokenizer) {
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
                         100 * unknown / all, name, *run.given.get<std::string>("init")));
  };
  check("source", &TokenPair::source, *data.model.source_tokenizer);
  check("target", &TokenPair::target, *data.model.target_tokenizer);
}

void warn_of_snags(const TranslationData& data, const RunContext& run) {
  const TranslationSettings& settings = data.settings;
  if (data.files.fine_tunes) warn_of_unknown_tokens(data, run);
  if (data.files.holdout.value_or(0) > 0 && data.files.validation) {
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
  Resolver resolve(translation_choices(run.given));
  const Choices& given = resolve.given;
  TranslationData data;
  data.files = resolve_pairs(resolve);
  const auto asked_prefix = given.get<std::string>("prefix");
  data.prefix = with_space_after(asked_prefix.value_or(""));

  if (given.has_any({"source-language", "target-language"}) && !given.has("init"))
    throw UsageError("the languages are for a multilingual model that --init names");
  if (const auto code = given.get<std::string>("source-language")) resolve.record("source-language", *code);
  if (const auto code = given.get<std::string>("target-language")) resolve.record("target-language", *code);
  // A run that was killed between its first checkpoint and its first model learns the same vocabulary again.
  if (given.has("init")) {
    data.model = initial_model(run, given, data.files.max_length);
  } else if (run.folder.has_model()) {
    data.model = open_model(run.folder.path().string());
  } else {
    data.model.config = resolve_translator(resolve);
  }
  if (run.checkpoint) {
    data.files.rules = rules_of(*run.checkpoint);
    data.files.allows_shift = true;
  }
  const bool is_new = !data.model.source_tokenizer, fits_length = !given.has("max-length");
  data.text = read_training_text(data.files,
                                 is_new        ? most_sampled_pairs(given)
                                 : fits_length ? pairs_to_measure
                                               : 0,
                                 run.warn);
  run.check_data(data.text.digests);
  if (is_new) learn_vocabulary(data, resolve, run);

  // A run that resumes keeps what its model says.
  if (const ParallelText& seen = data.text.sample.size() > 0 ? data.text.sample : data.text.validation;
      is_new || !run.checkpoint)
    data.model.generation.purpose = document::purpose_of(seen.sources, seen.targets);

  std::string& saved_prefix = data.model.generation.prefix;
  if (asked_prefix || (!run.checkpoint && !saved_prefix.empty())) {
    resolve(saved_prefix, "prefix", saved_prefix);
    data.prefix = with_space_after(saved_prefix);
  }
  data.text.alphabet.sources.push_back(saved_prefix);
  // New tokens need embeddings, which LoRA leaves frozen.
  if (data.files.fine_tunes && data.files.rules >= 2 && !given.has("lora") &&
      data.model.source_tokenizer->language().empty())
    add_missing_characters(data.model, data.text.alphabet, run.warn);
  int& longest_source = data.model.generation.max_source_length;
  if (fits_length) {
    const int usual = std::exchange(data.files.max_length, fitting_max_length(data));
    resolve.record("max-length", data.files.max_length);
    if (data.files.max_length > usual) longest_source = std::max(longest_source, data.files.max_length);
  }
  if (is_new) longest_source = data.files.max_length;
  data.text.sample = {};
  if (given.get<double>("bidirectional") > 0.0 && !is_reversible(data))
    throw UsageError(
        "--bidirectional needs one vocabulary for both sides, as from one --tokenizer, and no --prefix; "
        "--bidirectional 0 turns it off, also in a settings file");
  // The memory is checked twice, since tokenizing may take long and the final settings depend on the tokens.
  run.check_memory(data.model.config, given.get<int>("average") > 0, data.text.training.count);
  const Workload workload = tokenize_text(data, run);
  if (is_new) grow_with_budget(resolve, data.model.config, workload);
  data.settings = resolve_recipe(resolve, data.model.config, workload);
  data.choices = resolve.in_force();
  run.check_memory(data.model.config, data.settings.average > 0, data.corpus.size());
  warn_of_snags(data, run);
  return data;
}

}  // namespace heed
