#include "analysis/comparison.hpp"

#include <ranges>

namespace heed::inspect {
namespace {

/// Two lists of tokens in as many groups.
struct PairedTokens {
  PairedTokens(const AttendedTokens& a, const AttendedTokens& b) {
    if (a.empty() || b.empty()) throw Error("every token is hidden, so there is nothing to compare");
    const Index shorter = std::min(std::ssize(a), std::ssize(b));
    const auto common = [](const auto& x, const auto& y) {
      return std::ranges::mismatch(x, y, {}, &AttendedToken::text, &AttendedToken::text).in1 - x.begin();
    };
    const Index start = a.size() == b.size() ? shorter - 1 : std::min(common(a, b), shorter - 1);
    const Index end = a.size() == b.size()
                          ? 0
                          : std::min(common(a | std::views::reverse, b | std::views::reverse), shorter - 1 - start);
    for (const auto& [tokens, grouping] : {std::pair{&a, &first}, {&b, &second}}) {
      for (Index i = 0; i < std::ssize(*tokens); ++i) {
        if (i <= start || i >= std::ssize(*tokens) - end) {
          grouping->groups.push_back((*tokens)[i]);
          grouping->ranges.emplace_back(i, i + 1);
        } else {
          grouping->groups.back().text += ((*tokens)[i].word == (*tokens)[i - 1].word ? "" : " ") + (*tokens)[i].text;
          ++grouping->ranges.back().second;
        }
      }
    }
    labels = first.groups;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i].text != second.groups[i].text) labels[i].text += " → " + second.groups[i].text;
    }
  }

  Grouping first, second;
  AttendedTokens labels;
};

}  // namespace

AttentionDifference difference_of(const AttentionMaps& first, const AttentionMaps& second, AttentionKind kind,
                                  const ViewOptions& options) {
  const AttentionView before = make_view(first, kind, options), after = make_view(second, kind, options);
  const auto layers = before.heads.axis<Layer>();
  const auto heads = before.heads.axis<Heads>();
  if (after.heads.size<Layer>() != layers.size() || after.heads.size<Heads>() != heads.size())
    throw Error("the two models must have as many layers and heads");
  const PairedTokens queries(before.queries, after.queries), keys(before.keys, after.keys);
  AttentionDifference result{before};
  AttentionView& view = result.view;
  view.is_difference = true;
  view.queries = queries.labels;
  view.keys = keys.labels;
  view.heads =
      Tensor<float, Layer, Heads, Query, Key>(layers, heads, Query(view.queries.size()), Key(view.keys.size()));
  view.is_masked = Tensor<bool, Layer, Query, Key>(layers, view.heads.axis<Query>(), view.heads.axis<Key>());
  for (int layer = 0; layer < layers.size(); ++layer) {
    view.is_masked.at<Layer>(layer).assign(
        summed(cast<float>(!before.is_masked.at<Layer>(layer)), queries.first, keys.first) == 0);
    for (int head = 0; head < heads.size(); ++head) {
      const HeatMap change =
          normalized(summed(after.heads.at<Layer, Heads>(layer, head), queries.second, keys.second)) -
          normalized(summed(before.heads.at<Layer, Heads>(layer, head), queries.first, keys.first));
      view.heads.at<Layer, Heads>(layer, head).assign(change);
      result.heads.push_back({{kind, layer, head}, mean(sum<Key>(abs(change))).item() / 2});
    }
  }
  view.combined = mean<Heads>(view.heads);
  std::ranges::stable_sort(result.heads, std::greater(), &AttentionDifference::Entry::change);
  return result;
}

}  // namespace heed::inspect
