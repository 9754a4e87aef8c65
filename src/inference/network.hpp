// The typed Transformer of any family, as one function from tokens to states and logits.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <heed/language_model.hpp>
#include <heed/nn/options.hpp>

#include "inference/input.hpp"
#include "inference/probes.hpp"
#include "model/config.hpp"

namespace heed {
namespace detail {
template <class T>
class WeightSource;
}

namespace model {
struct PackedRows;
}

namespace inference {

class Stepper;
struct TypedNetwork;

/// Tokens, or a classifier's classes.
using Logits = Var<float, Batch, Seq, Vocab>;

/// The axes of a stored matrix.
using Out = Axis<"out">;
using In = Axis<"in">;

/// Each call runs on the calling thread, under its Runtime, and any number of threads may call at once. Unless a call
/// packs its rows, they are padded to the longest, so the caller forms batches of like lengths. Gradients pass through
/// it to any probe.
class Network {
 public:
  Network(const ModelConfig& config, detail::WeightSource<float>& weights,
          const std::optional<nn::LoraOptions>& lora = {});
  ~Network();

  /// The last states of the stack that has the output layer. If a classifier takes their mean, each position has that.
  States states(std::span<const Input> rows, const Probes& probes = {}) const;
  /// The same for a decoder, on rows that are packed into one.
  States states(const model::PackedRows& rows, const Probes& probes) const;
  /// An encoder must have a head.
  Logits logits(const States& states) const;
  /// For each row of one position, its `count` likeliest tokens or classes, without their text.
  std::vector<std::vector<ScoredToken>> likeliest(const States& states, int count) const;
  /// For each row, the natural logarithm of each label's probability. Unless probes watch it, a decoder
  /// packs its rows, and computes once what one has in common with the one before.
  std::vector<std::vector<float>> score(std::span<const Input> rows, const Probes& probes = {}) const;
  /// These two pack an encoder's rows. The first gives the logits of each row's classes, or for a tagger each token's.
  std::vector<float> class_logits(std::span<const Input> rows, const Conditions& conditions) const;
  /// `skipped` is how many tokens of each row the pooling leaves out.
  std::vector<float> embeddings(std::span<const Input> rows, const Conditions& conditions, Pooling pooling, int skipped,
                                bool normalize) const;
  /// For decoding, which an encoder cannot do. The network must outlive it.
  std::shared_ptr<Stepper> stepper(const Conditions& conditions = {}) const;

  /// `embeddings` is what the probe of that name saw for the rows. An encoder's also holds those of the token types.
  Tensor<float, Batch, Seq, Model> token_embeddings(std::span<const Input> rows, const States& embeddings) const;
  /// Parameters, by their names in a model folder, with any adapter merged. A model may lack a vector, such as a bias.
  Tensor<float, Out, In> matrix(const std::string& name) const;
  std::optional<Tensor<float, Out>> vector(const std::string& name) const;
  /// The activation in an encoder's head.
  Tensor<float, Out> head_activation(const Tensor<float, Out>& x) const;

  const TypedNetwork& typed() const { return *typed_; }

 private:
  std::unique_ptr<TypedNetwork> typed_;
};

/// A row of some states, and a position in it.
struct RowPosition {
  Index row = 0, position = 0;
};

/// A row of one position for each of `wanted`.
States states_at(const States& states, std::span<const RowPosition> wanted);

}  // namespace inference
}  // namespace heed
