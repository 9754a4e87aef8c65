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
    using Result = decltype(select<Vocabulary>(weight(), tokens));
    if constexpr (std::is_same_v<T, float> && std::is_integral_v<Integer>) {
      if (table_.packed) return Result{detail::Trusted(), {unpacked(tokens.to_vector(), detail::raw(tokens).sizes())}};
    }
    return select<Vocabulary>(weight(), tokens);
  }

  Var<T, Vocabulary, Features> weight() const { return {detail::Trusted(), table_.values}; }
  const detail::Weight<T>& untyped(detail::Trusted) const { return table_; }

 private:
  /// A table that is packed for a tied output layer is kept in no other form.
  template <class Integer>
  detail::Array<T> unpacked(const std::vector<Integer>& tokens, detail::Sizes sizes) const {
    const detail::Layout& table = table_.values.value.layout;
    sizes.push(table[1].size);
    auto rows = detail::Array<T>::uninitialised(sizes);
    for (Index i = 0; i < std::ssize(tokens); ++i) {
      const auto token = static_cast<Index>(tokens[i]);
      detail::expect_range("Embedding", Vocabulary::name, table[0].size, token, token + 1);
      table_.packed->copy_column(token, rows.data() + i * table[1].size);
    }
    return rows;
  }

  detail::Weight<T> table_;
};

}  // namespace heed::nn
