#include "inspect/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "inspect/json_text.hpp"
#include "inspect/page_sources.hpp"
#include "inspect/palette.hpp"
#include "support/printable.hpp"

namespace heed {
namespace {

/// A JSON string of three letters for each value: its 18 bits, six at a time, counted from `?`. That is as compact as
/// base64 but needs no decoding ahead of use. The one letter that JSON would escape, `\`, is written as `!`.
std::string packed(const Matrix& map) {
  std::string text = "\"";
  for (const float value : map.values) {
    const long level = std::lround(std::clamp(value, 0.0F, 1.0F) * ((1 << 18) - 1));
    for (const int shift : {12, 6, 0}) text += static_cast<char>('?' + (level >> shift & 63));
  }
  std::ranges::replace(text, '\\', '!');
  return text + "\"";
}

std::string axis_json(const Labels& labels, std::string_view meaning) {
  return fmt::format(R"({{"meaning":{},"labels":{},"special":{}}})", json_string(meaning),
                     json_array(captions_of(labels, 24), json_string),
                     json_array(labels, [](const Label& label) { return is_special(label) ? "1" : "0"; }));
}

std::string stack_json(const Stack& stack, const Selection& opening) {
  Selection start = settle(stack, opening);
  if (start.layer.how != Pick::How::one) start = settle(stack, {{}, start.head});
  const Wording wording = wording_of(stack);
  // Each layer's heads are followed by the map of them all.
  const std::size_t column = start.head.how == Pick::How::one ? start.head.index : stack.layers.front().heads.size();
  const std::string layers = json_array(stack.layers, [](const StackLayer& layer) {
    return fmt::format(R"({{"heads":{},"together":{}}})", json_array(layer.heads, packed), packed(layer.together));
  });
  return fmt::format(
      R"({{"kind":"{}","title":{},"measure":{},"allHeads":{},"queries":{},"keys":{},"start":[{},{}],"layers":{}}})",
      name_of(stack.kind), json_string(wording.title), json_string(wording.measure), json_string(wording.all_heads),
      axis_json(stack.queries, wording.queries), axis_json(stack.keys, wording.keys), start.layer.index, column,
      layers);
}

/// With no `<` in it, nothing in the data can end the element or open a comment.
std::string data_element(std::string_view role, std::string_view json) {
  std::string element = fmt::format(R"(<script type="application/json" class="{}">)", role);
  for (const char letter : json) {
    if (letter == '<') {
      element += "\\u003c";
    } else {
      element += letter;
    }
  }
  return element + "</script>\n";
}

std::string palette_json() {
  std::vector<Rgb> colours(256);
  for (std::size_t i = 0; i < colours.size(); ++i) colours[i] = scale_colour(static_cast<double>(i) / 255);
  return json_array(colours, [](const Rgb& rgb) { return fmt::format("[{},{},{}]", rgb.red, rgb.green, rgb.blue); });
}

void fill(std::string& page, std::string_view slot, std::string_view content) {
  page.replace(page.find(slot), slot.size(), content);
}

}  // namespace

void HtmlPage::add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const Reading& reading,
                   const Selection& opening) {
  data_ +=
      data_element("sentence", fmt::format(R"({{"source":{},"target":{}}})", json_string(printable(maps.source_text)),
                                           json_string(printable(maps.target_text))));
  data_ += data_element("stacks", json_array(kinds, [&](AttentionKind kind) {
                          return stack_json(read_stack(maps, kind, reading), opening);
                        }));
}

std::string HtmlPage::document() const {
  std::string page(page_html);
  fill(page, "/* page.css */", page_css);
  fill(page, "/* scripts */", page_scripts);
  // Last, so that users' text is never searched for a slot.
  fill(page, "<!-- data -->", data_element("palette", palette_json()) + data_);
  return page;
}

}  // namespace heed
