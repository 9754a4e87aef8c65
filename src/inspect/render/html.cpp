#include "inspect/render/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "inspect/page_sources.hpp"
#include "inspect/render/captions.hpp"
#include "inspect/render/colours.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed::inspect {
namespace {

/// Three letters for each value: its 18 bits, six at a time, counted from `?`. That is as compact as
/// base64 but needs no decoding ahead of use. The one letter that JSON would escape, `\`, is written as `!`.
std::string packed(const HeatMap& weights) {
  std::string text;
  for (const float value : weights.to_vector()) {
    const long level = std::lround(std::clamp(value, 0.0F, 1.0F) * ((1 << 18) - 1));
    for (const int shift : {12, 6, 0}) text += static_cast<char>('?' + (level >> shift & 63));
  }
  std::ranges::replace(text, '\\', '!');
  return text;
}

Json axis_json(const AttendedTokens& tokens, std::string_view meaning) {
  return {{"meaning", meaning},
          {"labels", captions_of(tokens, 24)},
          {"special", cast<int>(1 - word_mask<Key>(tokens)).to_vector()}};
}

Json view_json(const AttentionView& view, const HeadSelection& opening) {
  HeadSelection start = resolve(view, opening);
  if (start.layer.how != How::one) start = resolve(view, {{}, start.head});
  const Wording wording = wording_of(view);
  // Each layer's heads are followed by the map of them all.
  const Index column = start.head.how == How::one ? start.head.index : view.heads.size<Heads>();
  Json json{{"kind", name_of(view.kind)},
            {"title", wording.title},
            {"measure", wording.measure},
            {"allHeads", wording.all_heads},
            {"queries", axis_json(view.queries, wording.queries)},
            {"keys", axis_json(view.keys, wording.keys)},
            {"start", {start.layer.index, column}}};
  for (Index layer = 0; layer < view.heads.size<Layer>(); ++layer) {
    Json& maps = json["layers"].emplace_back();
    for (const HeatMap& head : unbind<Heads>(view.heads.at<Layer>(layer))) maps["heads"].push_back(packed(head));
    maps["together"] = packed(view.combined.at<Layer>(layer));
  }
  return json;
}

/// With no `<` in it, nothing in the data can end the element or open a comment.
std::string data_element(std::string_view role, const Json& json) {
  return fmt::format("<script type=\"application/json\" class=\"{}\">{}</script>\n", role,
                     replace_all(compact_json(json), "<", "\\u003c"));
}

Json palette_json() {
  Json colours;
  for (int level = 0; level < 256; ++level) {
    const Rgb rgb = scale_colour(level / 255.0);
    colours.push_back({rgb.red, rgb.green, rgb.blue});
  }
  return colours;
}

void fill(std::string& page, std::string_view slot, std::string_view content) {
  page.replace(page.find(slot), slot.size(), content);
}

}  // namespace

void HtmlPage::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
                   const HeadSelection& opening) {
  data_ += data_element("sentence", {{"source", printable(maps.source_text)},
                                     {"target", has_one_stack(maps) ? Json() : Json(printable(maps.target_text))}});
  Json views = Json::array();
  for (const AttentionKind kind : kinds) views.push_back(view_json(make_view(maps, kind, options), opening));
  data_ += data_element("stacks", views);
}

std::string HtmlPage::document() const {
  std::string page(page_html);
  fill(page, "/* page.css */", page_css);
  fill(page, "/* scripts */", page_scripts);
  // Last, so that users' text is never searched for a slot.
  fill(page, "<!-- data -->", data_element("palette", palette_json()) + data_);
  return page;
}

}  // namespace heed::inspect
