// Muon (Jordan et al. 2024): momentum, made nearly orthogonal, for the matrices of linear layers. AdamW takes the rest.
#pragma once

#include <heed/nn/linear.hpp>
#include <heed/optim/adamw.hpp>

namespace heed::optim {

/// Selects the weights of `Linear` layers, and so neither embeddings nor an output layer.
inline bool is_linear_weight(const nn::ParameterInfo& parameter) {
  return parameter.axes.size() == 2 && parameter.axes[1] == nn::InFeatures::name;
}

struct MuonOptions {
  double learning_rate = 0.02;
  double momentum = 0.95;
  double weight_decay = 0;
  int iterations = 5;
  /// The parameters that Muon takes, which must have two axes.
  std::function<bool(const nn::ParameterInfo&)> selects = is_linear_weight;
  /// For the others. Its learning rate keeps its ratio to Muon's under a schedule.
  AdamWOptions adamw{};
};

/// As `torch.optim.Muon`, with Nesterov's momentum. It shares the parameters that are not frozen.
template <class T = float>
class Muon {
  using Short = Axis<"short">;
  using Other = Axis<"other">;

 public:
  explicit Muon(const nn::Parameters<T>& parameters, const MuonOptions& options = {})
      : options_(options),
        matrices_("Muon", parameters, options.selects),
        momentum_(matrices_.zeros()),
        rest_(detail::Trusted(), parameters, options.adamw, std::not_fn(options.selects)) {
    for (const auto& matrix : matrices_.all()) {
      if (matrix.info.shape.size() != 2) throw ShapeError("Muon: parameter '" + matrix.info.name + "' is not a matrix");
    }
  }

  /// Updates the parameters, and leaves their gradients zero.
  void step(const Tensor<const double>& learning_rate) {
    matrices_.expect_current();
    detail::parallel_for(static_cast<Index>(matrices_.size()), [&](Index i) {
      const std::vector<Index>& shape = matrices_.all()[i].info.shape;
      update(as_matrix(matrices_.written(i), shape), as_matrix(matrices_.gradient(i), shape),
             as_matrix(momentum_[i], shape), learning_rate);
    });
    if (options_.learning_rate <= 0) return rest_.step();
    rest_.step(learning_rate / options_.learning_rate * options_.adamw.learning_rate);
  }
  void step(double learning_rate) { step(Tensor<double>::full(learning_rate)); }
  void step() { step(options_.learning_rate); }

  StateDict state_dict() const { return rest_.state_dict().add("optimizer.momentum.", matrices_.named(momentum_)); }

 private:
  using Matrix = Tensor<T, nn::OutFeatures, nn::InFeatures>;

  static Matrix as_matrix(const detail::Array<T>& array, const std::vector<Index>& shape) {
    const detail::Sizes sizes = detail::sizes_of(nn::OutFeatures(shape[0]), nn::InFeatures(shape[1]));
    return {detail::Trusted(), detail::Array<T>{array.storage, detail::row_major(sizes)}};
  }

  void update(Matrix value, Matrix gradient, Matrix momentum, const Tensor<const double>& rate) const {
    const auto kept = T(options_.momentum);
    momentum.assign(kept * momentum + gradient);
    const Matrix ahead = kept * momentum + gradient;
    const auto [out, in] = value.shape();
    const Matrix change = orthogonalized(ahead / maximum(sqrt(sum(ahead * ahead)), T(1e-7)));
    const double tall = std::max(1.0, static_cast<double>(out) / static_cast<double>(in));
    value.assign(cast<T>(1 - rate * options_.weight_decay) * value - cast<T>(rate * std::sqrt(tall)) * change);
    gradient.fill(0);
  }

  /// Newton-Schulz iteration, which takes each singular value from below 1 to about 1. The Gram matrix is that of the
  /// shorter side.
  Matrix orthogonalized(Matrix x) const {
    const auto [out, in] = x.shape();
    for (int i = 0; i < options_.iterations; ++i) {
      if (out < in) {
        const auto gram = einsum<"short=out_features in_features, other=out_features in_features -> short other">(x, x);
        x = einsum<"other short, other=out_features in_features -> out_features=short in_features">(polynomial(gram),
                                                                                                    x);
      } else {
        const auto gram = einsum<"out_features short=in_features, out_features other=in_features -> short other">(x, x);
        x = einsum<"out_features other=in_features, other short -> out_features in_features=short">(x,
                                                                                                    polynomial(gram));
      }
    }
    return x;
  }

  /// 3.4445 - 4.775 G + 2.0315 G², for a symmetric G.
  static Tensor<T, Other, Short> polynomial(const Tensor<T, Short, Other>& gram) {
    const auto add_identity = [](const auto& square, T times) {
      auto ones = diagonal<Short, Other>(square);
      ones.assign(ones + times);
      return square;
    };
    const auto inner = add_identity(T(2.0315) * gram, T(-4.775));
    return add_identity(einsum<"other=short via=other, via=short short=other -> other short">(gram, inner), T(3.4445));
  }

  MuonOptions options_;
  detail::ParameterList<T> matrices_;
  detail::PerParameter<T> momentum_;
  AdamW<T> rest_;
};

}  // namespace heed::optim
