// One pass over a text, for what the model predicts or attends to.
#include <fmt/core.h>

#include "inference/one_stack/loaded_text_model.hpp"
#include "inference/probes.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

std::string both_texts(const TextOrPair& input) { return input.pair ? input.text + ' ' + *input.pair : input.text; }

}  // namespace

std::vector<int> detail::LoadedTextModel::predicted_positions(const Encoding& text) const {
  const int length = static_cast<int>(text.ids.size());
  if (decoder) return {length - 1};
  const EncoderHead head = config.head;
  if (head == EncoderHead::none)
    throw UsageError(name + " is an encoder without a head, so it predicts nothing; use `heed attend`");
  if (head != EncoderHead::masked_tokens && head != EncoderHead::token_classes) return {0};
  const std::optional<Token> mask = tokenizer->named().mask;
  std::vector<int> positions;
  for (int i = 0; i < length; ++i) {
    if (head == EncoderHead::masked_tokens ? text.ids[i] == mask : text.sequence_ids[i] >= 0) positions.push_back(i);
  }
  if (!positions.empty() || head == EncoderHead::token_classes) return positions;
  throw UsageError(fmt::format("the text has no mask to fill; write {} in place of a word",
                               mask ? tokenizer->spelling(*mask) : "the mask token"));
}

AttentionMaps detail::LoadedTextModel::described(const TextOrPair& input, const Encoding& encoding) const {
  AttentionMaps maps;
  const std::string_view text = maps.source_text = both_texts(input);
  const std::vector<std::string_view> words = split_words(text);
  for (std::size_t i = 0, word = 0; i < encoding.ids.size(); ++i) {
    AttendedToken& token = maps.source.emplace_back();
    token = {tokenizer->token_text(encoding.ids[i]), -1, encoding.ids[i]};
    if (encoding.sequence_ids[i] < 0) continue;
    const std::size_t start = encoding.sequence_ids[i] == 1 ? input.text.size() + 1 : 0;
    token.begin = start + encoding.offsets[i].first;
    token.end = start + encoding.offsets[i].second;
    // A token belongs to the word in which it ends.
    while (word + 1 < words.size() && static_cast<std::size_t>(words[word + 1].data() - text.data()) < token.end)
      ++word;
    token.word = static_cast<int>(word);
  }
  return maps;
}

Predictions TextModel::predict(const TextOrPair& input, int top) const { return predict({&input, 1}, top).front(); }

std::vector<Predictions> TextModel::predict(std::span<const TextOrPair> inputs, int top) const {
  using namespace axes;
  require_range("the number of predictions", top, 1, 1e9);
  std::vector<std::size_t> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Encoding> texts(inputs.size());
  model_->parallel_for_small(inputs.size(),
                             [&](std::size_t i) { texts[i] = model_->encode_at_most(inputs[i], context()); });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return texts[i].ids.size(); });
  std::vector<std::span<const std::size_t>> batches;
  for (std::span<const std::size_t> rest = order; !rest.empty(); rest = rest.subspan(batches.back().size()))
    batches.push_back(
        rest.first(std::clamp<std::size_t>(limits::pass_tokens / texts[rest.front()].ids.size(), 1, rest.size())));

  std::vector<Predictions> results(inputs.size());
  model_->parallel_for(batches.size(), [&](std::size_t number) {
    std::vector<Encoding> rows;
    std::vector<Prediction*> open;
    std::vector<Index> positions;
    const Index length = std::ssize(texts[batches[number].front()].ids);
    for (const std::size_t i : batches[number]) {
      Predictions& result = results[i];
      result.ids = texts[i].ids;
      for (const Token id : result.ids) result.tokens.push_back(model_->tokenizer->token_text(id));
      for (const int position : model_->predicted_positions(texts[i])) result.predictions.push_back({position, {}});
      for (Prediction& prediction : result.predictions) {
        open.push_back(&prediction);
        positions.push_back(std::ssize(rows) * length + prediction.position);
      }
      rows.push_back(std::move(texts[i]));
    }
    auto probes = detail::LoadedTextModel::probes_of(*this);
    const auto states = rename<"(batch seq) -> position">(
        rearrange<"batch seq model -> (batch seq) model">(model_->states(rows, {.probes = &probes})));
    const auto wanted = Tensor<Index, Batch, Seq>::from(positions, Batch(positions.size()), Seq(1));
    const auto logits = model_->logits(select<Axis<"position">>(states, wanted)).value();
    for (Index i = 0; i < std::ssize(open); ++i) open[i]->top = model_->top(logits.at<Batch, Seq>(i, 0), top);
  });
  return results;
}

AttentionMaps TextModel::attention(const TextOrPair& input, const AttendOptions& options) const {
  const Encoding encoding = model_->encode_at_most(input, std::min(context(), limits::attended_positions));
  AttentionMaps maps = model_->described(input, encoding);
  model_->parallel_for(1, [&](std::size_t) {
    model_->record_attention(encoding, detail::LoadedTextModel::probes_of(*this), options, maps);
  });
  return maps;
}

void detail::LoadedTextModel::record_attention(const Encoding& text, models::Probes<Seq> probes,
                                               const AttendOptions& options, AttentionMaps& maps) const {
  std::vector<LayerAttention>& recorded = decoder ? maps.decoder : maps.encoder;
  recorded.resize(config.layers);
  for (int layer = 0; layer < config.layers; ++layer) {
    if (options.layers && !options.layers(decoder ? AttentionKind::decoder : AttentionKind::encoder, layer)) continue;
    auto& record = probes[layer].self_attention.record = nn::AttentionRecord<float>{.with_values = options.norms};
    probes[layer].residual_post = [&, layer](auto&) { recorded[layer] = summarise(*std::exchange(record, {})); };
  }
  states({&text, 1}, {.probes = &probes});
}

}  // namespace heed
