// Where a pass through a model of any family can be watched and changed. All stacks lie along one axis here.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include <heed/autograd.hpp>
#include <heed/translator.hpp>

namespace heed::inference {

using axes::Batch, axes::HeadDim, axes::Heads, axes::Model, axes::Query, axes::Seq, axes::Vocab;
using Feature = Axis<"feature">;

using States = Var<float, Batch, Seq, Model>;
/// What any probe point holds. One that has no heads has a single one.
using Activations = Var<float, Batch, Seq, Heads, Feature>;

/// A view of `x` whose dimension `i` is `x`'s `dims[i]`, or has size 1 where that is -1.
template <class To>
To viewed_as(const AnyTensor auto& x, std::initializer_list<int> dims) {
  detail::Dims order;
  for (const int dim : dims) order.push(dim);
  return {detail::Trusted(), permuted(detail::raw(x), order)};
}

/// Cross-attention lies in the decoder's stack.
constexpr AttentionKind stack_of(AttentionKind kind) {
  return kind == AttentionKind::cross ? AttentionKind::decoder : kind;
}

/// The stack along whose positions a site's activations lie.
constexpr AttentionKind side_of(const ProbeSite& site) {
  const bool reads_source = site.point == ProbePoint::keys || site.point == ProbePoint::values;
  return site.kind == AttentionKind::cross && reads_source ? AttentionKind::encoder : stack_of(site.kind);
}

/// An attention layer, or with the kind of a stack a block.
struct Place {
  AttentionKind kind = AttentionKind::decoder;
  int layer = 0;

  auto operator<=>(const Place&) const = default;
};

struct Probes {
  /// Its ablated heads and interventions take effect before any probe below is called.
  Conditions conditions{};
  /// Each is called as the pass reaches it, and may keep the value or assign another.
  std::multimap<ProbeSite, std::function<void(Activations&)>> sites{};
  /// Each receives the attention of the first row, with or without its norms.
  std::map<Place, LayerAttention*> maps{};
  bool norms = false;
  /// A stack skips the blocks below this one, which takes these states in place of theirs.
  std::map<Place, States> starts{};

  void on(const ProbeSite& site, std::function<void(Activations&)> probe) { sites.emplace(site, std::move(probe)); }

  /// For a point that is as wide as the model.
  void on_states(const ProbeSite& site, std::function<void(States&)> probe) {
    on(site, [probe = std::move(probe)](Activations& x) {
      auto states = viewed_as<States>(x, {0, 1, 3});
      probe(states);
      x = viewed_as<Activations>(states, {0, 1, -1, 2});
    });
  }
};

}  // namespace heed::inference
