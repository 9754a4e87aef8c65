#include "analysis/alignment/corpus.hpp"

#include <algorithm>

#include "analysis/alignment/by_states.hpp"
#include "store/languages.hpp"
#include "store/model_folder.hpp"

namespace heed::inspect {
namespace {

/// Those that the options leave to choose from.
std::vector<Aligner> aligners_for(const LoadedModel& model, const AlignOptions& options) {
  const int layers = model.layers(AttentionKind::cross);
  check_selection({options.layer, {}}, AttentionKind::cross, layers, model.config.heads);
  std::vector<Aligner> aligners = every_aligner(layers);
  if (options.layer.how != How::automatic) aligners = {{options.layer.only(), true}, {options.layer.only(), false}};
  std::erase_if(aligners, [&](const Aligner& each) { return each.shifted != options.shifted.value_or(each.shifted); });
  return aligners;
}

std::optional<Aligner> align_by_attention(const ConditionedModel& model, std::span<const TextPair> pairs,
                                          const AlignOptions& options, const CorpusListener& listener,
                                          const std::function<void(const Links&)>& take) {
  const std::vector<Aligner> aligners = aligners_for(*model, options);
  const AttendOptions recorded{
      .norms = options.weighting == Weighting::norm, .layers = [&](AttentionKind kind, int layer) {
        return needs_layer(AttentionKind::cross, options.layer.only(), options.weighting, kind, layer);
      }};
  // Until the aligner is chosen the pairs are held back, as the sample to choose it on.
  std::optional<std::size_t> chosen;
  if (aligners.size() == 1) chosen = 0;
  std::vector<PairLinks> waiting;
  const auto hand_over = [&] {
    if (!chosen) chosen = choose_aligner(waiting);
    for (const PairLinks& pair : waiting) take(pair.by_aligner[*chosen]);
    waiting.clear();
  };
  const PairLinks blank{"", "", std::vector<Links>(aligners.size()), std::vector<double>(aligners.size())};
  for_each_attention(model, pairs, recorded, listener, [&](const std::optional<AttentionMaps>& maps) {
    waiting.push_back(maps ? link_words(*maps, options.weighting, aligners) : blank);
    if (chosen || waiting.size() == aligner_sample_size) hand_over();
  });
  hand_over();
  return aligners.size() > 1 && !pairs.empty() ? std::optional(aligners[*chosen]) : std::nullopt;
}

}  // namespace

std::shared_ptr<const LoadedModel> load_for_alignment(const std::string& name, const AlignOptions& options,
                                                      const LoadOptions& load) {
  StoredModel model = open_model(name);
  choose_languages(model, load.source_language, load.target_language);
  ModelConfig& config = model.config;
  if (config.family == Family::decoder)
    throw UsageError(name + " is a language model; align with a multilingual encoder or a translation model");
  if (config.family == Family::encoder) {
    if (options.layer.how == How::mean)
      throw UsageError("an encoder's links come from one layer; give --layer a number");
    const Index kept = options.layer.only().value_or((2 * config.layers + 1) / 3);
    require_range("the number of layers below the states", static_cast<double>(kept), 1, config.layers);
    config.layers = static_cast<int>(kept);
    config.head = EncoderHead::none;
  }
  return std::make_shared<LoadedModel>(model, load);
}

std::optional<Aligner> align_corpus(const ConditionedModel& model, std::span<const TextPair> pairs,
                                    const AlignOptions& options, const CorpusListener& listener,
                                    const std::function<void(const Links&)>& take) {
  if (model->translates()) return align_by_attention(model, pairs, options, listener, take);
  constexpr std::size_t window = 512;
  for (std::size_t done = 0; done < pairs.size(); done += window) {
    listener.on_progress(done);
    const auto some = pairs.subspan(done, std::min(window, pairs.size() - done));
    for (const Links& links : align_by_states(model, some, options.threshold, listener)) take(links);
  }
  return std::nullopt;
}

}  // namespace heed::inspect
