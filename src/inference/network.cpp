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

using axes::Source, axes::Target;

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

std::vector<std::span<const Token>> lists_of(std::span<const Input> rows, std::span<const Token> Input::*member) {
  std::vector<std::span<const Token>> lists;
  for (const Input& row : rows) lists.push_back(row.*member);
  return lists;
}

Tensor<Token, Batch, Seq> column(std::span<const Input> rows, std::span<const Token> Input::*member, Token padding) {
  return padded(lists_of(rows, member), padding);
}

}  // namespace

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
    States each = typed_->encoder->encoder()(tokens, stack.pass);
    if (!typed_->config.classifies_texts() || !typed_->config.head_pools) return each;
    const auto shares = cast<float>(mask) / sum<Seq>(cast<float>(mask));
    return repeat<"batch model -> batch seq model">(sum<Seq>(each * shares), each.axis<Seq>());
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

States Network::states(const model::PackedRows& rows, const Probes& probes) const {
  StackProbes<Seq> stack(probes, AttentionKind::decoder, typed_->config.heads);
  stack.pass.sequences = &rows.sequences;
  return (*typed_->decoder)(rows.tokens, stack.pass);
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
    const bool is_watched = !(probes.sites.empty() && probes.maps.empty() && probes.starts.empty());
    if (!typed_->decoder || is_watched) return states_at(states(rows, probes), wanted);
    const auto packed = model::PackedRows::sharing_prefixes(lists_of(rows, &Input::tokens));
    for (RowPosition& each : wanted) each = {0, packed.sequences.place(each.row, each.position)};
    return states_at(states(packed, probes), wanted);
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

std::vector<float> Network::class_logits(std::span<const Input> rows, const Conditions& conditions) const {
  const Probes probes{conditions};
  const model::PackedRows packed(lists_of(rows, &Input::tokens), lists_of(rows, &Input::types));
  StackProbes<Seq> stack(probes, AttentionKind::encoder, typed_->config.heads);
  stack.pass.sequences = &packed.sequences;
  return logits(typed_->encoder->states(packed, stack.pass)).value().to_vector();
}

std::vector<float> Network::embeddings(std::span<const Input> rows, const Conditions& conditions, Pooling pooling,
                                       int skipped, bool normalize) const {
  const Probes probes{conditions};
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
