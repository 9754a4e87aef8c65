#include "inference/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "inference/search/stepper.hpp"
#include "inference/text/classify.hpp"
#include "inference/typed_network.hpp"
#include "store/arch/adapters.hpp"

namespace heed::inference {
namespace {

using axes::Key, axes::Source, axes::Target;

/// Hands the layers their weights, and notes each under its name.
class NotedWeights final : public detail::WeightSource<float> {
 public:
  NotedWeights(detail::WeightSource<float>& source, TypedNetwork& network) : source_(source), network_(network) {}

  detail::Weight<float> make(const detail::ParameterRequest& request) override {
    detail::Weight<float> weight = source_.make(request);
    network_.parameters[request.name] = weight.values.value;
    return weight;
  }

 private:
  detail::WeightSource<float>& source_;
  TypedNetwork& network_;
};

LayerAttention summarise(const nn::AttentionRecord<float>& record) {
  const auto weights = record.weights->at<Batch>(0);
  LayerAttention layer;
  layer.heads = weights.size<Heads>();
  layer.queries = weights.size<Query>();
  layer.keys = weights.size<Key>();
  layer.weights = weights.to_vector();
  if (!record.values) return layer;

  // The length of a weighted sum of the heads' vectors follows from their dot products with each other.
  const auto values = record.values->at<Batch>(0);
  const auto dots =
      einsum<"heads key model, other key model -> key heads other">(values, rename<"heads -> other">(values));
  const auto squares = einsum<"heads query key, key heads other, other query key -> query key">(
      weights, dots, rename<"heads -> other">(weights));
  layer.value_norms = sqrt(sum<Model>(values * values)).to_vector();
  layer.contributions = sqrt(maximum(squares, 0.0F)).to_vector();
  return layer;
}

/// For each layer with an ablated head, a factor for each of its heads.
std::map<Place, Tensor<const float, Heads>> head_scales(const std::vector<HeadId>& ablated, int heads) {
  std::map<Place, std::vector<float>> factors;
  for (const HeadId& id : ablated) factors.try_emplace({id.kind, id.layer}, heads, 1.0F).first->second[id.head] = 0;
  std::map<Place, Tensor<const float, Heads>> scales;
  for (const auto& [place, each] : factors) scales.emplace(place, Tensor<float, Heads>::from(each, Heads(heads)));
  return scales;
}

std::vector<std::span<const Token>> lists_of(std::span<const Input> rows, std::span<const Token> Input::*member) {
  std::vector<std::span<const Token>> lists;
  for (const Input& row : rows) lists.push_back(row.*member);
  return lists;
}

Tensor<Token, Batch, Seq> column(std::span<const Input> rows, std::span<const Token> Input::*member, Token padding) {
  return padded(lists_of(rows, member), padding);
}

}  // namespace

template <class Along>
StackProbes<Along>::StackProbes(const Probes& probes, AttentionKind stack, int heads) {
  const auto attention = [&](const Place& place) -> models::AttentionProbes<Along>& {
    auto& block = blocks[place.layer];
    return place.kind == AttentionKind::cross ? block.cross_attention : block.self_attention;
  };
  for (const auto& [place, scale] : head_scales(probes.ablated, heads)) {
    if (stack_of(place.kind) == stack) attention(place).head_scale = scale;
  }
  for (const auto& [place, probe] : probes.heads) {
    if (stack_of(place.kind) == stack) attention(place).heads = probe;
  }
  for (const auto& [place, map] : probes.maps) {
    if (stack_of(place.kind) != stack) continue;
    auto& record = attention(place).record = nn::AttentionRecord<float>{.with_values = probes.norms};
    // Each layer's record is summed up at once, so the pass holds only one.
    attention(place).output = [&record, to = map](auto&) { *to = summarise(*std::exchange(record, {})); };
  }
  for (const auto& [site, probe] : probes.states) {
    if (site.first.kind != stack) continue;
    auto& block = blocks[site.first.layer];
    const std::array points{&pass.embeddings, &block.residual_pre, &block.residual_mid, &block.feed_forward_output,
                            &block.residual_post};
    *points.at(static_cast<std::size_t>(site.second)) = [call = &probe](models::States<Along>& x) {
      States seen = rename<Along, Seq>(x);
      (*call)(seen);
      x = rename<Seq, Along>(seen);
    };
  }
  for (const auto& [place, states] : probes.starts) {
    if (place.kind != stack) continue;
    pass.residual = rename<Seq, Along>(states);
    pass.first_layer = place.layer;
  }
}

template class StackProbes<Seq>;
template class StackProbes<Source>;
template class StackProbes<Target>;

Network::Network(const ModelConfig& config, detail::WeightSource<float>& weights,
                 const std::optional<nn::LoraOptions>& lora)
    : typed_(new TypedNetwork{config, lora}) {
  NotedWeights noted(weights, *typed_);
  const nn::Scope<float> plain(noted), blocks = lora ? plain.with_lora(plain, *lora) : plain;
  if (config.family == Family::decoder) typed_->decoder.emplace(blocks, config);
  if (config.family == Family::encoder) typed_->encoder.emplace(blocks, plain, config);
  if (config.family == Family::encoder_decoder) typed_->encoder_decoder.emplace(blocks, config);
}

Network::~Network() = default;

States Network::states(std::span<const Input> rows, const Probes& probes) const {
  const int heads = typed_->config.heads;
  const auto tokens = column(rows, &Input::tokens, 0);
  if (typed_->decoder) return (*typed_->decoder)(tokens, StackProbes<Seq>(probes, AttentionKind::decoder, heads).pass);

  const auto mask = column(rows, &Input::tokens, -1) >= 0;
  if (typed_->encoder) {
    StackProbes<Seq> stack(probes, AttentionKind::encoder, heads);
    if (rows.size() > 1) stack.pass.mask = mask;
    if (!rows.front().types.empty() && typed_->config.token_types > 1)
      stack.pass.token_types = column(rows, &Input::types, 0);
    return typed_->encoder->encoder()(tokens, stack.pass);
  }

  StackProbes<Source> encoder(probes, AttentionKind::encoder, heads);
  encoder.pass.mask = rename<Seq, Source>(mask);
  const auto memory = typed_->encoder_decoder->encode(rename<Seq, Source>(tokens), encoder.pass);
  std::vector<Tokens> shifted(rows.size(), Tokens{0});
  for (std::size_t i = 0; i < rows.size(); ++i)
    shifted[i].insert(shifted[i].end(), rows[i].target.begin(), rows[i].target.end() - 1);
  const auto previous = padded(std::vector<std::span<const Token>>(shifted.begin(), shifted.end()), 0);
  return rename<Target, Seq>(typed_->encoder_decoder->decode(
      rename<Seq, Target>(previous), memory, StackProbes<Target>(probes, AttentionKind::decoder, heads).pass));
}

Logits Network::logits(const States& states) const {
  return typed_->encoder ? typed_->encoder->logits(states) : typed_->output()(states);
}

std::vector<std::vector<ScoredToken>> Network::likeliest(const States& states, int count) const {
  const Scores all = logits(states).value().at<Seq>(0);
  std::vector<std::vector<ScoredToken>> rows(all.size<Batch>());
  if (const int classes = typed_->config.classes; classes > 0) {
    const std::vector<float> flat = all.to_vector();
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = ranked_classes(std::span(flat).subspan(i * classes, classes), typed_->config.class_scores, count);
    return rows;
  }
  const Ranked best = ranked(log_softmax<Vocab>(all), std::min<Index>(count, all.size<Vocab>()));
  const std::vector<float> scores = best.scores.to_vector(), own = gather<Vocab>(all, best.tokens).to_vector();
  for (std::size_t i = 0; const Token id : best.tokens.to_vector()) {
    rows[i / best.tokens.size<Vocab>()].push_back({"", id, scores[i], own[i], std::exp(double{scores[i]})});
    ++i;
  }
  return rows;
}

std::vector<std::vector<float>> Network::score(std::span<const Input> rows, const Probes& probes) const {
  // The output layer is spared the positions that are context alone.
  std::vector<RowPosition> wanted;
  Tokens labels;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    labels.insert(labels.end(), rows[i].labels.begin(), rows[i].labels.end());
    for (std::size_t at = rows[i].positions() - rows[i].labels.size(); at < rows[i].positions(); ++at)
      wanted.push_back({i, static_cast<Index>(at)});
  }
  const auto labelled_states = [&] {
    const bool is_watched =
        !(probes.states.empty() && probes.heads.empty() && probes.maps.empty() && probes.starts.empty());
    if (!typed_->decoder || is_watched) return states_at(states(rows, probes), wanted);
    const auto packed = model::PackedRows::sharing_prefixes(lists_of(rows, &Input::tokens));
    StackProbes<Seq> stack(probes, AttentionKind::decoder, typed_->config.heads);
    stack.pass.sequences = &packed.sequences;
    for (RowPosition& each : wanted) each = {0, packed.sequences.place(each.row, each.position)};
    return states_at((*typed_->decoder)(packed.tokens, stack.pass), wanted);
  };
  const auto targets = Tensor<Token, Batch, Seq>::from(labels, Batch(labels.size()), Seq(1));
  const std::vector<float> flat = typed_->output().log_probability(labelled_states(), targets).to_vector();
  std::vector<std::vector<float>> scores;
  for (auto next = flat.begin(); const Input& row : rows) {
    scores.emplace_back(next, next + std::ssize(row.labels));
    next += std::ssize(row.labels);
  }
  return scores;
}

std::vector<float> Network::class_logits(std::span<const Input> rows, const std::vector<HeadId>& ablated) const {
  const Probes probes{ablated};
  const model::PackedRows packed(lists_of(rows, &Input::tokens), lists_of(rows, &Input::types));
  const StackProbes<Seq> stack(probes, AttentionKind::encoder, typed_->config.heads);
  return logits(typed_->encoder->states(packed, stack.pass)).value().to_vector();
}

std::vector<float> Network::embeddings(std::span<const Input> rows, const std::vector<HeadId>& ablated, Pooling pooling,
                                       int skipped, bool normalize) const {
  const Probes probes{ablated};
  const model::PackedRows packed(lists_of(rows, &Input::tokens));
  StackProbes<Seq> stack(probes, AttentionKind::encoder, typed_->config.heads);
  stack.pass.sequences = &packed.sequences;
  const auto vectors = model::pooled(typed_->encoder->encoder()(packed.tokens, stack.pass), packed, pooling,
                                     Tokens(rows.size(), skipped));
  return (normalize ? model::unit_length(vectors) : vectors).value().to_vector();
}

Tensor<float, Batch, Seq, Model> Network::token_embeddings(std::span<const Input> rows,
                                                           const States& embeddings) const {
  if (!typed_->encoder) return embeddings.value();
  return typed_->encoder->encoder().embedding()(column(rows, &Input::tokens, 0)).value();
}

Tensor<float, Out, In> Network::matrix(const std::string& name) const {
  Tensor<float, Out, In> own(detail::Trusted(), typed_->parameters.at(name));
  if (!name.ends_with(".weight") || !typed_->parameters.contains(factor_name(name, "lora_a"))) return own;
  const auto a = rename<"out -> rank">(matrix(factor_name(name, "lora_a")));
  const auto b = rename<"in -> rank">(matrix(factor_name(name, "lora_b")));
  return own + typed_->lora->scale() * einsum<"out rank, rank in -> out in">(b, a);
}

std::optional<Tensor<float, Out>> Network::vector(const std::string& name) const {
  if (!typed_->parameters.contains(name)) return std::nullopt;
  return Tensor<float, Out>(detail::Trusted(), typed_->parameters.at(name));
}

Tensor<float, Out> Network::head_activation(const Tensor<float, Out>& x) const {
  const auto row = repeat<"model -> batch seq model">(rename<Out, Model>(x), Batch(1), Seq(1));
  return rename<Model, Out>(typed_->encoder->activated(States::constant(row)).value().at<Batch, Seq>(0, 0));
}

States states_at(const States& states, std::span<const RowPosition> wanted) {
  Tokens places;
  for (const auto& [row, position] : wanted) places.push_back(static_cast<Token>(row * states.size<Seq>() + position));
  const auto flat = rename<"(batch seq) -> position">(rearrange<"batch seq model -> (batch seq) model">(states));
  return select<Axis<"position">>(flat, Tensor<Token, Batch, Seq>::from(places, Batch(places.size()), Seq(1)));
}

}  // namespace heed::inference
