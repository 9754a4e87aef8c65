#include "analysis/probing/state_alignment.hpp"

#include "analysis/probing/probed_model.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::probing {
namespace {

struct Sentence {
  Encoding encoding;
  std::vector<int> positions, words;  ///< of the tokens that are part of a word
  Tensor<float, Seq, Model> states;   ///< of those
};

inspect::Links mutual_links(const Sentence& source, const Sentence& target, float threshold) {
  using axes::Source, axes::Target;
  if (source.words.empty() || target.words.empty()) return {};
  const auto scores = einsum<"source model, target model -> source target">(rename<Seq, Source>(source.states),
                                                                            rename<Seq, Target>(target.states));
  const std::vector<float> weaker = minimum(softmax<Source>(scores), softmax<Target>(scores)).to_vector();
  inspect::Links links;
  for (std::size_t i = 0; i < weaker.size(); ++i) {
    if (weaker[i] > threshold)
      links.push_back({source.words[i / target.words.size()], target.words[i % target.words.size()]});
  }
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  return links;
}

TextModel lower_layers(StoredModel model, std::optional<Index> layers, const LoadOptions& options) {
  const Index kept = layers.value_or((2 * model.config.layers + 1) / 3);
  require_range("the number of layers below the states", static_cast<double>(kept), 1, model.config.layers);
  model.config.layers = static_cast<int>(kept);
  model.config.head = EncoderHead::none;
  return TextModel(std::make_shared<detail::LoadedTextModel>(model, options.precision, make_pool(options.threads)));
}

}  // namespace

StateAligner::StateAligner(const StoredModel& model, std::optional<Index> layers, const LoadOptions& options,
                           std::vector<HeadId> ablated)
    : handle_(lower_layers(model, layers, options)), model_(&detail::LoadedTextModel::of(handle_)) {
  handle_.ablate(std::move(ablated));
}

std::vector<inspect::Links> StateAligner::align(
    std::span<const TextPair> pairs, float threshold,
    const std::function<void(const TextPair&, const std::string&)>& skip) const {
  std::vector<Sentence> sentences(2 * pairs.size());
  std::vector<Sentence*> order;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (is_blank(pairs[i].source) || is_blank(pairs[i].target)) continue;
    try {
      for (Sentence* sentence = &sentences[2 * i]; const std::string& text : {pairs[i].source, pairs[i].target}) {
        sentence->encoding = model_->encode_at_most(text, model_->config.max_positions);
        const AttentionMaps described = model_->described(text, sentence->encoding);
        for (int position = 0; const AttendedToken& token : described.source) {
          if (token.word >= 0 && token.end > token.begin)
            sentence->positions.push_back(position), sentence->words.push_back(token.word);
          ++position;
        }
        ++sentence;
      }
      order.insert(order.end(), {&sentences[2 * i], &sentences[2 * i + 1]});
    } catch (const TextTooLong& error) {
      skip(pairs[i], error.what());
    }
  }

  std::ranges::stable_sort(order, std::greater(),
                           [](const Sentence* sentence) { return sentence->encoding.ids.size(); });
  std::vector<std::span<Sentence*>> batches;
  for (std::span rest(order); !rest.empty(); rest = rest.subspan(batches.back().size()))
    batches.push_back(
        rest.first(std::clamp<std::size_t>(limits::pass_tokens / rest[0]->encoding.ids.size(), 1, rest.size())));
  model_->parallel_for(batches.size(), [&](std::size_t number) {
    std::vector<Encoding> rows;
    for (const Sentence* sentence : batches[number]) rows.push_back(sentence->encoding);
    auto probes = detail::LoadedTextModel::probes_of(handle_);
    const auto states = rename<Seq, Query>(model_->states(rows, {.probes = &probes}).value());
    for (Index row = 0; Sentence * sentence : batches[number]) {
      const auto positions = Tensor<int, Seq>::from(sentence->positions, Seq(sentence->positions.size()));
      sentence->states = select<Query>(states.at<Batch>(row++), positions);
    }
  });

  std::vector<inspect::Links> links(pairs.size());
  model_->parallel_for(
      pairs.size(), [&](std::size_t i) { links[i] = mutual_links(sentences[2 * i], sentences[2 * i + 1], threshold); });
  return links;
}

}  // namespace heed::probing
