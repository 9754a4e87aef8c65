#include "render/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/colours.hpp"
#include "render/page_sources.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// Three letters for each value: 18 bits of its root, which keeps small ones apart, counted from `?`. That is as
/// compact as base64 but needs no decoding ahead of use. The one letter that JSON would escape, `\`, is written as `!`.
std::string packed(const HeatMap& weights) {
  std::string text;
  for (const float value : weights.to_vector()) {
    const long level = std::lround(std::sqrt(std::clamp(value, 0.0F, 1.0F)) * ((1 << 18) - 1));
    for (const int shift : {12, 6, 0}) text += static_cast<char>('?' + (level >> shift & 63));
  }
  std::ranges::replace(text, '\\', '!');
  return text;
}

/// For each state of the switches for words and special tokens: the labels, and the tokens behind each.
Json axis_json(const std::array<ViewAxes, 4>& states, Grouping ViewAxes::*axis) {
  Json json;
  for (const ViewAxes& state : states) {
    const Grouping& shown = state.*axis;
    json.push_back({{"labels", captions_of(shown.groups, 24)},
                    {"ranges", shown.ranges},
                    {"special", cast<int>(1 - word_mask<Key>(shown.groups)).to_vector()}});
  }
  return json;
}

Json view_json(const AttentionMaps& maps, AttentionKind kind, const ViewOptions& options, const HeadSelection& opening,
               const std::optional<HeadRanking>& ranking) {
  const bool is_gradient = options.weighting == Weighting::gradient;
  std::array<ViewAxes, 4> states;
  for (int i = 0; i < 4; ++i) states[i] = axes_of(maps, kind, {.words = i % 2 == 1, .hide_special = i >= 2});
  Json json{{"kind", name_of(kind)},
            {"queries", axis_json(states, &ViewAxes::queries)},
            {"keys", axis_json(states, &ViewAxes::keys)}};
  for (const ViewAxes& state : states) json["marks"].push_back(note_on_marks(state.queries.groups, state.keys.groups));
  {
    AttentionView view = make_view(maps, kind, options);
    const bool is_ranked = ranking && ranking->heads.front().id.kind == kind;
    HeadSelection start = resolve(view, is_ranked ? ranking->best() : opening);
    if (start.layer.how != How::one) start = resolve(view, {{}, start.head});
    // Each layer's heads are followed by the map of them all.
    json["start"] = {start.layer.index, start.head.how == How::one ? start.head.index : view.heads.size<Heads>()};
    if (is_ranked) {
      const ViewAxes shown = axes_of(maps, kind, options);
      const auto tokens = [](const Grouping& axis, TokenRange range) {
        return TokenRange(axis.ranges[range.first].first, axis.ranges[range.second - 1].second);
      };
      json["link"] = Json::array({tokens(shown.queries, ranking->queries), tokens(shown.keys, ranking->keys)});
    }
    view.options = {is_gradient ? Weighting::gradient : Weighting::raw};
    const Wording wording = wording_of(view);
    json.update(
        {{"title", wording.title}, {"rows", wording.queries}, {"columns", wording.keys}, {"measure", wording.measure}});
  }
  const auto is_masked =
      make_view(maps, kind, {.weighting = is_gradient ? options.weighting : Weighting::raw, .combined_only = true})
          .is_masked;
  for (const LayerAttention& layer : maps.layers(kind)) {
    Json& own = json["layers"].emplace_back();
    for (const auto& row : unbind<Query>(is_masked.at<Layer>(std::ssize(json["layers"]) - 1))) {
      const std::vector<int> hidden = cast<int>(row).to_vector();
      own["visible"].push_back({std::ranges::find(hidden, 0) - hidden.begin(),
                                hidden.rend() - std::find(hidden.rbegin(), hidden.rend(), 0)});
    }
    if (is_gradient) own["negative"] = packed(cast<float>(signed_gradients(maps, {}) < 0.0F));
    const auto weights = weights_of(layer);
    for (const auto& head : unbind<Heads>(weights)) own["heads"].push_back(packed(head.clone()));
    if (layer.value_norms.empty()) continue;
    for (const float norm : layer.value_norms) own["norms"].push_back(with_digits(norm, 5));
    own["together"] =
        packed(normalized(HeatMap::from(layer.contributions, weights.axis<Query>(), weights.axis<Key>())));
  }
  if (kind == AttentionKind::cross && !is_gradient) {
    const auto rollout =
        make_view(maps, AttentionKind::encoder, {.weighting = Weighting::rollout, .combined_only = true}).combined;
    json["encoderRollout"] = packed(rollout.at<Layer>(rollout.size<Layer>() - 1));
  }
  return json;
}

Json predictions_of(const PageExtras& extras) {
  Json list = Json::array();
  for (std::size_t i = 0; const Prediction& prediction : extras.predictions.predictions) {
    list.push_back({{"title", title_of(extras.predictions, i++, extras.predicted)}, {"top", Json::array()}});
    for (const ScoredToken& token : prediction.top)
      list.back()["top"].push_back(Json::array({candidate_name(token, extras.predicted), with_digits(token.score, 3)}));
  }
  return list;
}

/// With no `<` in it, nothing in the data can end the element or open a comment.
std::string data_element(std::string_view role, const Json& json) {
  return fmt::format("<script type=\"application/json\" class=\"{}\">{}</script>\n", role,
                     replace_all(compact_json(json), "<", "\\u003c"));
}

Json palette_json() {
  Json colours;
  for (const bool dark : {false, true}) {
    for (int level = -255; level <= 255; ++level) {
      const Rgb rgb = scale_colour(level / 255.0, dark);
      colours[dark ? "dark" : "light"].push_back({rgb.red, rgb.green, rgb.blue});
    }
  }
  return colours;
}

void fill(std::string& page, std::string_view slot, std::string_view content) {
  page.replace(page.find(slot), slot.size(), content);
}

}  // namespace

void HtmlPage::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
                   const HeadSelection& opening, const PageExtras& extras) {
  // Nearly every head rests on a prefix, so its stripes would be all that the overview shows.
  ViewOptions first = options;
  first.hide_special |= !has_one_stack(maps) && !extras.ranking && maps.source.size() > 1 &&
                        is_special(maps.source[1]) && is_special(maps.source[0]);
  if (data_.empty()) {
    data_ = data_element("switches", {{"weights", weighting_names[static_cast<int>(first.weighting)]},
                                      {"words", first.words},
                                      {"special", !first.hide_special},
                                      {"view", lines_ ? "lines" : "map"},
                                      {"dark", dark_ ? Json(*dark_) : Json()}});
  }
  data_ += data_element("sentence", {{"source", printable(maps.source_text)},
                                     {"target", has_one_stack(maps) ? Json() : Json(printable(maps.target_text))},
                                     {"predictions", predictions_of(extras)}});
  Json views = Json::array();
  for (const AttentionKind kind : kinds) views.push_back(view_json(maps, kind, first, opening, extras.ranking));
  data_ += data_element("stacks", views);
}

std::string HtmlPage::document() const {
  std::string page(page_html);
  fill(page, "/* page.css */", page_css);
  fill(page, "/* scripts */", page_scripts);
  fill(page, "<!-- circuit -->", circuit_);
  // Last, so that users' text is never searched for a slot.
  fill(page, "<!-- data -->", data_element("palette", palette_json()) + data_);
  return page;
}

}  // namespace heed::inspect
