#include "analysis/selection.hpp"

#include <fmt/core.h>

#include <heed/error.hpp>

namespace heed::inspect {
namespace {

void check_range(const Pick& pick, Index count, std::string_view what, AttentionKind kind) {
  if (pick.how != How::one || pick.index < count) return;
  throw UsageError(fmt::format("there is no {0} {1}: this model's {2} attention has {0}s 0 to {3}", what, pick.index,
                               name_of(kind), count - 1));
}

/// The sharpest heads of one stack look at the token itself or its neighbour, whatever the text says.
HeatMap interest(const AttentionView& view) {
  const auto key = repeat<"key -> query key">(arange(view.heads.axis<Key>()), view.heads.axis<Query>());
  const auto distance = abs(cast<float>(key - arange(view.heads.axis<Query>())));
  return where(key < (view.rests_on_first() ? 1 : 0), 0.0F, minimum(distance * distance / 4.0F, 1.0F));
}

}  // namespace

double information_of(const HeatMap& weights, const AttentionView& view) {
  HeatMap on_words = weights * word_mask<Query>(view.queries) * word_mask<Key>(view.keys);
  if (view.one_stack) on_words = on_words * interest(view);
  const float total = sum(on_words).item();
  if (total <= 0) return 0;
  const HeatMap joint = on_words / total;
  const double mutual = (entropy(sum<Key>(joint)) + entropy(sum<Query>(joint)) - entropy(joint)).item();
  // In a text of two or three tokens no head has any.
  return (mutual + (view.one_stack ? 0.1 : 0)) * total / static_cast<double>(weights.size<Query>());
}

void check_selection(const HeadSelection& selection, AttentionKind kind, Index layers, Index heads) {
  check_range(selection.layer, layers, "layer", kind);
  check_range(selection.head, heads, "head", kind);
}

HeadSelection resolve(const AttentionView& view, HeadSelection selection) {
  const Index heads = view.heads.size<Heads>();
  check_selection(selection, view.kind, view.first_layer + view.heads.size<Layer>(), heads);
  if (selection.layer.how != How::automatic) {
    if (selection.head.how == How::automatic) selection.head.how = How::mean;
    return selection;
  }
  const bool shows_each_head = selection.head.how == How::each;
  const std::vector<Pick> candidates = expanded(shows_each_head ? Pick{How::mean} : selection.head, heads);
  double most = -1;
  const std::vector<Pick> layers = expanded({}, view.heads.size<Layer>());
  // Low cross-attention tends to follow the decoder's input, and would look one row late however sharp it is.
  for (const Pick& layer : std::span(layers).subspan(view.kind == AttentionKind::cross ? layers.size() / 2 : 0)) {
    for (const Pick& head : candidates) {
      const double bits = information_of(selected(view, layer, head), view);
      if (bits <= most) continue;
      most = bits;
      selection = {layer, shows_each_head ? selection.head : head};
    }
  }
  return selection;
}

HeadRanking rank_heads(const AttentionView& view, const std::string& from, const std::string& to, const Pick& layer) {
  HeadRanking ranking{from,
                      to,
                      find_word(view.queries, view.query_text, from, "--from"),
                      find_word(view.keys, view.key_text, to, "--to"),
                      {}};
  const auto& [queries, keys] = std::pair(ranking.queries, ranking.keys);
  if (view.kind == AttentionKind::decoder && keys.first >= queries.second)
    throw UsageError(
        fmt::format("a decoder looks only back, so \"{}\" cannot see \"{}\"; swap --from and --to", from, to));
  const auto weights = mean<Query>(
      sum<Key>(slice<Key>(slice<Query>(view.heads, queries.first, queries.second), keys.first, keys.second)));
  for (Index i = 0, heads = view.heads.size<Heads>(); const float weight : weights.to_vector()) {
    const HeadId id{view.kind, static_cast<int>(view.first_layer + i / heads), static_cast<int>(i % heads)};
    if (layer.only().value_or(id.layer) == id.layer) ranking.heads.push_back({id, weight});
    ++i;
  }
  std::ranges::stable_sort(ranking.heads, std::greater(), &HeadRanking::Entry::weight);
  return ranking;
}

std::vector<Pick> expanded(const Pick& pick, Index count) {
  if (pick.how == How::one || pick.how == How::mean) return {pick};
  std::vector<Pick> picks(count);
  for (Index index = 0; index < count; ++index) picks[index] = {How::one, index};
  return picks;
}

HeatMap selected(const AttentionView& view, const Pick& layer, const Pick& head) {
  if (layer.how == How::mean) return mean<Layer>(view.combined);
  const Index index = layer.index - view.first_layer;
  return head.how == How::one ? view.heads.at<Layer, Heads>(index, head.index) : view.combined.at<Layer>(index);
}

}  // namespace heed::inspect
