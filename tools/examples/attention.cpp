// Causal multi-head attention, written out with patterns and then compared with the layer of <heed/nn.hpp>.
#include <iostream>

#include <heed/nn.hpp>

using namespace heed;
using namespace heed::axes;

auto attention(const HasAxes<Seq, Model> auto& x, const auto& w_qkv, const auto& w_out) {
  const auto [q, k, v] = unbind<Axis<"split", 3>>(
      einsum<"... seq model, heads split head_dim model -> split ... heads seq head_dim">(x, w_qkv));
  const auto scores = einsum<"... query=seq head_dim, ... key=seq head_dim -> ... query key">(q, k);
  const Index length = x.template size<Seq>();
  const auto visible = causal_mask(Query{length}, Key{length});
  const auto weights = softmax<Key>(where(visible, scores / std::sqrt(q.template size<HeadDim>()), -1e9));
  const auto mixed = einsum<"... query key, ... key=seq head_dim -> ... seq=query head_dim">(weights, v);
  return einsum<"... heads seq head_dim, model heads head_dim -> ... seq model">(mixed, w_out);
}

int main() {
  const Model model{16};
  const Heads heads{4};
  const auto x = Generator(1).normal(Batch{2}, Seq{5}, model);

  nn::Parameters parameters;
  const nn::MultiHeadAttention<Seq> layer(parameters / "self", {model, heads});
  const auto by_layer = layer(x, {.causal = true});

  const auto w_qkv = rearrange<"element=(heads split head_dim model) -> heads split head_dim model">(
      parameters.at("self.qkv.weight"), heads, Split{3}, model);
  const auto w_out = rearrange<"element=(model heads head_dim) -> model heads head_dim">(
      parameters.at("self.out.weight"), model, heads);
  const bool same = max(abs(attention(x, w_qkv, w_out) - by_layer)).item() < 1e-5;
  const bool same_unbatched = max(abs(attention(at<Batch>(x, 1), w_qkv, w_out) - at<Batch>(by_layer, 1))).item() < 1e-5;
  std::cout << (same && same_unbatched ? "the layer agrees\n" : "the layer differs\n");
  return same && same_unbatched ? 0 : 1;
}
