// A table of vectors, one for each token.
#pragma once

#include <heed/nn/parameters.hpp>

namespace heed::nn {

/// Its parameter is `weight`, whose rows start normal and of about unit length.
template <PlainAxis Vocabulary, PlainAxis Features, class T = float>
class Embedding {
 public:
  Embedding(const Scope<T>& scope, Vocabulary vocabulary, Features features)
      : table_(scope.weight("weight", detail::Use::other, init::lecun_normal(), vocabulary, features)) {}

  /// The tokens' axes, then `Features`. Throws ShapeError for a token outside the vocabulary.
  template <class Integer, class... Axes>
  auto operator()(const Tensor<Integer, Axes...>& tokens) const {
    return select<Vocabulary>(weight(), tokens);
  }

  Var<T, Vocabulary, Features> weight() const { return {detail::Trusted(), table_.values}; }
  const detail::Weight<T>& untyped(detail::Trusted) const { return table_; }

 private:
  detail::Weight<T> table_;
};

}  // namespace heed::nn
