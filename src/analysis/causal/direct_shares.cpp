// Direct logit attribution.
#include <fmt/core.h>

#include <cmath>

#include "analysis/causal/probing.hpp"
#include "support/attention_names.hpp"

namespace heed::inspect {
namespace {

using inference::In, inference::Out;
using Term = Axis<"term">;
using Terms = Tensor<float, Term, Out>;

/// One position's residual stream as a sum of terms. The first holds all biases.
class TermStream {
 public:
  explicit TermStream(const LoadedModel& model)
      : config_(model.config), network_(model.network()), terms_(Term(1), Out(config_.width)) {}

  /// These two return the number of the first new term.
  Index add(const States& states, int position) {
    return add(rename<"batch model -> term out">(states.value().at<Seq>(position)));
  }

  Index add_heads(const std::string& layer, const Activations& heads, int position) {
    // A term for each head, which is that head's output with zeros in place of the others'.
    const std::vector<float> outputs = heads.value().at<Batch, Seq>(0, position).to_vector();
    const Index width = std::ssize(outputs);
    std::vector<float> apart(config_.heads * width);
    for (Index i = 0; i < width; ++i) apart[i / config_.head_size() * width + i] = outputs[i];
    Terms made = mapped_by(layer + ".out", Terms::from(apart, Term(config_.heads), Out(width)));
    Tensor<float, Out> bias = network_.vector(layer + ".out.bias").value_or(Tensor<float, Out>(Out(config_.width)));
    if (config_.norms_outputs()) {
      const Tensor<float, Out> factors = gain_for(layer + "_output_norm", sum<Term>(made) + bias);
      made = made * factors, bias = bias * factors;
    }
    add_to_biases(bias);
    return add(made);
  }

  /// Makes this the mean of itself and so many others before it, given one more.
  void include(const TermStream& other, int count) {
    terms_ = terms_ + (other.terms_ - terms_) / static_cast<float>(count + 1);
  }

  /// Counts what an intervention has done to the stream among the biases.
  void adjust_to(const States& states, int position) {
    const auto whole = rename<Model, Out>(states.value().at<Batch, Seq>(0, position));
    add_to_biases(whole - sum<Term>(terms_));
  }

  void norm(const std::string& layer) {
    if (config_.norm_kind != nn::NormKind::rms) terms_ = terms_ - mean<Out>(terms_);
    terms_ = terms_ * gain_for(layer, sum<Term>(terms_));
    add_bias(layer);
  }

  /// The dense layer, activation and norm that an encoder's head may have before its output layer.
  void encoder_head() {
    if (!config_.has_head_dense()) return;
    terms_ = mapped_by("head.dense", terms_);
    add_bias("head.dense");
    const Tensor<float, Out> whole = sum<Term>(terms_);
    terms_ = terms_ * where(whole == 0.0F, 0.0F, network_.head_activation(whole) / whole);
    if (config_.has_head_norm()) norm("head.norm");
  }

  /// What each term adds to the mean logit of some tokens.
  std::vector<float> logit(const Tokens& tokens) const {
    const auto ids = Tensor<Token, Term>::from(tokens, Term(tokens.size()));
    const bool classifies = config_.classes > 0;
    const std::string layer = classifies ? "classifier" : "output";
    const auto table = network_.matrix(classifies || !config_.tie_output ? layer + ".weight" : "embedding.weight");
    auto rows = select<Out>(table, ids);
    if (const float cap = config_.logit_cap; cap > 0) {
      const auto plain = sum<In>(rows * rename<Out, In>(sum<Term>(terms_)));
      rows = rows * where(plain == 0.0F, 1.0F, cap * tanh(plain / cap) / plain);
    }
    const auto row = mean<Term>(rows);
    const float scale = config_.scale_output ? 1 / std::sqrt(static_cast<float>(config_.width)) : 1;
    std::vector<float> shares = (sum<Out>(terms_ * rename<In, Out>(row)) * scale).to_vector();
    if (const auto bias = network_.vector(layer + ".bias")) shares[0] += mean(select<Out>(*bias, ids)).item();
    return shares;
  }

 private:
  Index add(const Terms& more) {
    terms_ = concatenate<Term>(terms_, more);
    return terms_.size<Term>() - more.size<Term>();
  }

  /// What a norm multiplies this input by.
  Tensor<float, Out> gain_for(const std::string& norm, const Tensor<float, Out>& whole) const {
    return network_.vector(norm + ".weight").value() / std::sqrt(mean(whole * whole).item() + config_.norm_epsilon);
  }

  Terms mapped_by(const std::string& layer, const Terms& terms) const {
    return einsum<"term in=out, out in -> term out">(terms, network_.matrix(layer + ".weight"));
  }

  void add_bias(const std::string& layer) {
    if (const auto bias = network_.vector(layer + ".bias")) add_to_biases(*bias);
  }

  /// Not in place, as copies of a stream start with one tensor.
  void add_to_biases(const Tensor<float, Out>& more) {
    terms_ = terms_.clone();
    terms_.at<Term>(0).assign(terms_.at<Term>(0) + more);
  }

  const ModelConfig& config_;
  const inference::Network& network_;
  Terms terms_;
};

/// Where in a TermStream the parts of a model stand.
struct TermNumbers {
  Index embedding = 0;
  std::vector<Index> feed_forward{};
  std::map<Place, Index> first_head{};
};

/// The probes build the stream in the order in which the pass meets them.
void follow_stream(const LoadedModel& model, int position, TermStream& stream, TermNumbers& terms, Probes& probes) {
  const AttentionKind stack = model.last_stack();
  const bool post_norm = model.config.norm == NormPlacement::post;
  probes.on_states({stack, 0, ProbePoint::residual_pre},
                   [&, position](States& x) { terms.embedding = stream.add(x, position); });
  for (int layer = 0; layer < model.layers(stack); ++layer) {
    const std::string block = fmt::format("{}.{}.", name_of(stack), layer);
    for (const AttentionKind kind : {stack, AttentionKind::cross}) {
      const std::string name = block + (kind == stack ? "self_attention" : "cross_attention");
      probes.on({kind, layer, ProbePoint::heads}, [&, name, kind, layer, position, post_norm](Activations& heads) {
        terms.first_head[{kind, layer}] = stream.add_heads(name, heads, position);
        if (post_norm) stream.norm(name + "_norm");
      });
    }
    probes.on_states({stack, layer, ProbePoint::feed_forward_output},
                     [&, block, layer, position, post_norm](States& x) {
                       terms.feed_forward[layer] = stream.add(x, position);
                       if (post_norm) stream.norm(block + "feed_forward_norm");
                     });
    for (const ProbePoint point : {ProbePoint::residual_mid, ProbePoint::residual_post}) {
      if (!probes.conditions.interventions.empty())
        probes.on_states({stack, layer, point}, [&, position](States& x) { stream.adjust_to(x, position); });
    }
  }
}

}  // namespace

Explanation direct_shares(const ConditionedModel& model, const Prompt& prompt, const Output& output) {
  Explanation result{{output.metric, {described(*model, output)}, prompt.described.source_text}};
  const Output in_logits{output.position, output.answer, output.versus};
  TermNumbers terms{.feed_forward = std::vector<Index>(model->config.layers)};
  std::vector<float> shares;
  model->run([&] {
    const bool pools = model->config.classifies_texts() && model->config.head_pools;
    std::vector streams(pools ? prompt.tokens.size() : 1, TermStream(*model));
    Probes probes{model.conditions()};
    for (int i = 0; i < std::ssize(streams); ++i)
      follow_stream(*model, pools ? i : output.position, streams[i], terms, probes);
    result.logit_difference = measure(*model, prompt, {&in_logits, 1}, probes).value().to_vector().front();
    TermStream& stream = streams.front();
    for (int i = 0; i < std::ssize(streams); ++i) {
      if (model->config.norm != NormPlacement::post)
        streams[i].norm(fmt::format("{}.norm", name_of(model->last_stack())));
      stream.include(streams[i], i);
    }
    stream.encoder_head();
    shares = stream.logit(output.answer);
    if (!output.versus.empty())
      std::ranges::transform(shares, stream.logit(output.versus), shares.begin(), std::minus());
  });
  double total = 0, size = 0;
  for (const float share : shares) {
    total += share;
    size += std::abs(share);
  }
  if (!(std::abs(total - result.logit_difference) <= 0.01 * (1 + size)))
    throw Error("the shares do not add up to the logit; heed cannot split this model's output");

  result.biases = shares[0];
  result.embedding = shares[terms.embedding];
  for (const Index term : terms.feed_forward) result.feed_forward.push_back(shares[term]);
  for (const AttentionKind kind : model->kinds()) {
    for (int layer = 0; layer < model->layers(kind); ++layer) {
      const auto first = terms.first_head.find({kind, layer});
      for (int head = 0; head < model->config.heads; ++head)
        result.heads.push_back(
            {{kind, layer, head}, first == terms.first_head.end() ? 0 : shares[first->second + head]});
    }
  }
  return result;
}

}  // namespace heed::inspect
