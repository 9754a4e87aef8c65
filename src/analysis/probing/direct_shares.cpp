// Direct logit attribution.
#include <fmt/core.h>

#include "analysis/probing/explain.hpp"

namespace heed::probing {
namespace {

using Term = Axis<"term">;
using Terms = Tensor<float, Term, Model>;

/// One position's residual stream as a sum of terms. The first holds all biases.
class Stream {
 public:
  explicit Stream(const ProbedModel& model) : model_(model), width_(model.config().width), terms_(Term(1), width_) {}

  /// Returns the number of the first.
  Index add(const Terms& more) {
    terms_ = concatenate<Term>(terms_, more);
    return terms_.size<Term>() - more.size<Term>();
  }

  Index add_heads(const std::string& layer, const Tensor<float, Heads, HeadDim>& outputs) {
    const auto merge = model_.weight(layer + ".weight", width_, outputs.axis<Heads>(), outputs.axis<HeadDim>()).value();
    add_bias(layer);
    return add(rename<Heads, Term>(einsum<"heads head_dim, model heads head_dim -> heads model">(outputs, merge)));
  }

  void norm(const std::string& layer) {
    if (model_.config().norm_kind == nn::NormKind::layer) terms_ = terms_ - mean<Model>(terms_);
    const auto whole = sum<Term>(terms_);
    const float scale = std::sqrt(mean(whole * whole).item() + model_.config().norm_epsilon);
    terms_ = terms_ * model_.weight(layer + ".weight", width_).value() / scale;
    add_bias(layer);
  }

  void dense(const std::string& layer, const auto& activation) {
    const auto matrix = model_.weight(layer + ".weight", Axis<"out">(width_.size()), width_).value();
    terms_ = rename<"out -> model">(einsum<"term model, out model -> term out">(terms_, matrix));
    add_bias(layer);
    const auto whole = sum<Term>(terms_);
    terms_ = terms_ * where(whole == 0, 0.0F, activation(Var<float, Model>::constant(whole)).value() / whole);
  }

  /// What each term adds to a logit.
  Tensor<float, Term> logit(Token token) const {
    const ModelConfig& config = model_.config();
    const bool classifies = config.family == Family::encoder && config.head != EncoderHead::masked_tokens;
    const std::string layer = classifies ? "classifier" : "output";
    const Vocab rows(classifies ? config.classes : config.vocabulary);
    const auto table =
        model_.weight(classifies || !config.tie_output ? layer + ".weight" : "embedding.weight", rows, width_);
    const float scale = config.scale_output ? 1 / std::sqrt(static_cast<float>(config.width)) : 1;
    Tensor<float, Term> shares = sum<Model>(terms_ * table.value().at<Vocab>(token)) * scale;
    if (const auto bias = model_.weight(layer + ".bias", rows)) shares.mutable_xt()(0) += bias->at<Vocab>(token).item();
    return shares;
  }

 private:
  void add_bias(const std::string& layer) {
    if (const auto bias = model_.weight(layer + ".bias", width_)) terms_.at<Term>(0).assign(terms_.at<Term>(0) + *bias);
  }

  const ProbedModel& model_;
  Model width_;
  Terms terms_;
};

void apply_encoder_head(Stream& stream, const ModelConfig& config) {
  if (config.family != Family::encoder || config.head == EncoderHead::token_classes) return;
  stream.dense("head.dense", [&](const Var<float, Model>& x) -> Var<float, Model> {
    if (config.head == EncoderHead::masked_tokens) return nn::activate(config.activation, x);
    return config.head == EncoderHead::text_class ? tanh(x) : relu(x);
  });
  if (config.head == EncoderHead::masked_tokens) stream.norm("head.norm");
}

}  // namespace

inspect::Explanation direct_shares(const ProbedModel& model, const Prompt& prompt, const Output& output) {
  const ModelConfig& config = model.config();
  const AttentionKind last = model.last_stack();
  const std::string stack_name = last == AttentionKind::encoder ? "encoder" : "decoder";
  const bool post_norm = config.norm == NormPlacement::post;
  const auto term_of = [&](const States& x) { return rename<Batch, Term>(x.value().at<Seq>(output.position)); };

  // The probes build the stream in the order in which the pass meets them.
  Stream stream(model);
  Index embedding = 0;
  std::vector<Index> feed_forward;
  std::map<std::pair<AttentionKind, int>, Index> first_head;
  Passes passes;
  passes.of(last).probes[0].residual_pre = [&](States& x) { embedding = stream.add(term_of(x)); };
  for (int layer = 0; layer < model.layers(last); ++layer) {
    const std::string block = fmt::format("{}.{}.", stack_name, layer);
    for (const AttentionKind kind : {last, AttentionKind::cross}) {
      const std::string name = block + (kind == last ? "self_attention" : "cross_attention");
      passes.attention(kind, layer).heads = [&, name, kind, layer](HeadOutputs& heads) {
        first_head[{kind, layer}] = stream.add_heads(name + ".out", heads.value().at<Batch, Query>(0, output.position));
        if (post_norm) stream.norm(name + "_norm");
      };
    }
    passes.of(last).probes[layer].feed_forward_output = [&, block](States& x) {
      feed_forward.push_back(stream.add(term_of(x)));
      if (post_norm) stream.norm(block + "feed_forward_norm");
    };
  }

  inspect::Explanation result{.answer = model.text_of(output.answer)};
  if (output.versus) result.versus = model.text_of(*output.versus);
  Tensor<float, Term> shares;
  model.parallel_for(1, [&](std::size_t) {
    result.logit_difference = model.differences(model.states(prompt, passes), {&output, 1}).value().at<Batch>(0).item();
    if (!post_norm) stream.norm(stack_name + ".norm");
    apply_encoder_head(stream, config);
    shares = output.versus ? stream.logit(output.answer) - stream.logit(*output.versus) : stream.logit(output.answer);
  });
  if (!(std::abs(sum(shares).item() - result.logit_difference) <= 0.01 * (1 + sum(abs(shares)).item())))
    throw Error("the shares do not add up to the logit; heed cannot split this model's output");

  const std::vector<float> share = shares.to_vector();
  result.biases = share[0];
  result.embedding = share[embedding];
  for (const Index term : feed_forward) result.feed_forward.push_back(share[term]);
  for (const AttentionKind kind : model.kinds()) {
    for (int layer = 0; layer < model.layers(kind); ++layer) {
      const auto first = first_head.find({kind, layer});
      for (int head = 0; head < config.heads; ++head)
        result.heads.push_back({{kind, layer, head}, first == first_head.end() ? 0 : share[first->second + head]});
    }
  }
  return result;
}

}  // namespace heed::probing
