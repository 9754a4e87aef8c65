#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analysis/synthetic_maps.hpp"
#include "catch.hpp"
#include "render/arrays.hpp"
#include "render/colours.hpp"
#include "render/html.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"
#include "scratch.hpp"
#include "support/printable.hpp"

using namespace heed;
using namespace heed::inspect;
using namespace heed::test;

namespace {

constexpr HeadSelection first_head{{How::one, 0}, {How::one, 0}};
constexpr HeadSelection overview{{How::each}, {How::each}};

Figure figure_of(const AttentionMaps& maps, const HeadSelection& selection = first_head,
                 const ViewOptions& options = {}) {
  return make_figure(make_view(maps, AttentionKind::cross, options), selection);
}

/// The lines as a terminal shows them, without their colour codes.
std::vector<std::string> shown_lines(const std::string& text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\x1b') {
      i = text.find('m', i);
    } else {
      plain += text[i];
    }
  }
  std::vector<std::string> lines;
  std::istringstream stream(plain);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// CIE L*, which is not the space that the scale is made in.
double lightness_of(const Rgb& colour) {
  const auto linear = [](int byte) {
    return byte <= 10 ? byte / 3294.6 : std::pow((byte / 255.0 + 0.055) / 1.055, 2.4);
  };
  return 116 * std::cbrt(0.2126 * linear(colour.red) + 0.7152 * linear(colour.green) + 0.0722 * linear(colour.blue)) -
         16;
}

Rgb xterm_colour(int index) {
  if (index >= 232) return {index * 10 - 2312, index * 10 - 2312, index * 10 - 2312};
  const auto level = [](int step) { return step == 0 ? 0 : 55 + 40 * step; };
  return {level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6)};
}

}  // namespace

TEST_CASE("a map in shaded characters") {
  CHECK(draw_figure(figure_of(synthetic_maps("a small dog", "ein klein|er", 1, 1)), {}) ==
        R"(Cross-attention, layer 0, head 0
rows     target token being predicted
columns  source token attended to
legend   0 ···░░░░░▒▒▒▒▓▓▓▓▓███ 0.9  weight
labels   a leading dot continues a word

          small
      a   │   dog </s>
  ein ████·   ·   ·
klein ·   ████·   ·
  ·er ·   ·   ████·
 </s> ·   ·   ·   ████
)");
}

TEST_CASE("numbers are percentages") {
  CHECK_THAT(draw_figure(figure_of(synthetic_maps("a b c", "x", 1, 1)), {.numbers = true}),
             ContainsSubstring("   x 87  4   4   4\n"));
}

TEST_CASE("no line is wider than the terminal") {
  const std::string words =
      "Donaudampfschifffahrtsgesellschaftskapitän 我们的朋友们都来了 👩‍👩‍👧 e\u0301te\u0301 ";
  const AttentionMaps maps = synthetic_maps(words + numbered_words("s", GENERATE(1, 70)), words + "t", 2, 8);
  const TerminalStyle style{GENERATE(20, 33, 80, 200), GENERATE(ColourDepth::none, ColourDepth::full),
                            GENERATE(false, true)};
  const std::string text = draw_sentences(maps.source_text, maps.target_text, style) +
                           draw_figure(figure_of(maps), style) +
                           draw_figure(figure_of(maps, overview, {Weighting::norm, true, true}), style);
  int widest = 0;
  for (const std::string& line : shown_lines(text)) widest = std::max(widest, display_width(line));
  CHECK(widest <= style.width);
  CHECK((text.find('\x1b') == std::string::npos) == (style.colours == ColourDepth::none));
}

TEST_CASE("each label stands over its own column, in every script and block") {
  const std::vector<std::string> words{"我们",   "e\u0301te\u0301",    "🙂", "हिन्दी", "long-winded", "ok",
                                       "朋友们", "👩‍👩‍👧", "zz"};
  std::string sentence;
  for (const std::string& word : words) sentence += word + " ";
  const auto lines = shown_lines(draw_figure(figure_of(synthetic_maps(sentence, sentence, 1, 1)), {GENERATE(48, 100)}));
  for (const std::string& word : words) {
    std::vector<int> labels;
    std::vector<int> peaks;
    for (const std::string& line : lines) {
      if (line.find(word) == std::string::npos || line.starts_with("rows") || line.starts_with("columns")) continue;
      const bool is_row = line.find("·") != std::string::npos || line.find("█") != std::string::npos;
      const std::size_t at = line.find(is_row ? "█" : word);
      if (at != std::string::npos) (is_row ? peaks : labels).push_back(display_width(line.substr(0, at)));
    }
    CHECK(labels.size() == 1);
    CHECK(labels == peaks);
  }
}

TEST_CASE("control characters are shown, never sent") {
  const AttentionMaps maps = synthetic_maps("\x1b[2J \u009b1m \u202eab", "\a e|\u0301", 1, 1);
  const std::string text = draw_sentences(maps.source_text, maps.target_text, {}) + draw_figure(figure_of(maps), {});
  CHECK_THAT(text, ContainsSubstring("\\x1b[2J") && ContainsSubstring("◌\u0301"));
  for (const std::string& output : {text, attention_json(maps, attention_kinds, {})}) {
    for (const char* control : {"\x1b", "\a", "\u009b", "\u202e"}) CHECK(output.find(control) == std::string::npos);
  }
}

TEST_CASE("an overview names every head and keeps a thin line visible") {
  const auto affinity = [](const HeadId&, std::size_t query, std::size_t key) { return query == key ? 1.0F : 0.0F; };
  const std::string text = draw_figure(
      figure_of(synthetic_maps(numbered_words("s", 99), numbered_words("t", 99), 2, 4, affinity), overview), {});
  CHECK_THAT(text,
             ContainsSubstring("L0 H0") && ContainsSubstring("L1 H3") && ContainsSubstring("the largest of 6 × 6"));
  CHECK_THAT(text, ContainsSubstring("\n█················  █··"));
}

TEST_CASE("an attention sink on special tokens is explained, and a merged prefix is named") {
  const auto affinity = [](const HeadId&, std::size_t, std::size_t key) { return key == 0 ? 5.0F : 1.0F; };
  const AttentionMaps maps = synthetic_maps("^to ^German: a b c", "x y", 1, 1, affinity);
  CHECK_THAT(draw_figure(figure_of(maps, first_head, {.words = true}), {}),
             ContainsSubstring("70% lies on special tokens") && ContainsSubstring("<prefix>"));
}

TEST_CASE("a figure with every token hidden says so") {
  const Figure figure = figure_of(synthetic_maps("a", "", 1, 2), overview, {.hide_special = true});
  CHECK_THAT(draw_figure(figure, {}), ContainsSubstring("every token is hidden"));
  SvgSheet sheet;
  sheet.add(figure, "");
  CHECK_THAT(sheet.document(), !ContainsSubstring("nan") && !ContainsSubstring("inf"));
}

TEST_CASE("the colour scale rises evenly in lightness") {
  for (int step = 0; step < 8; ++step) {
    const auto rise = [&](const auto& colour_at) {
      return lightness_of(colour_at((step + 1) / 8.0)) - lightness_of(colour_at(step / 8.0));
    };
    CHECK(rise([](double at) { return scale_colour(at); }) == Approx(11).margin(1.5));
    CHECK(rise([](double at) { return xterm_colour(scale_colour_index(at)); }) == Approx(11.7).margin(4.5));
  }
}

TEST_CASE("colours fall back with the terminal") {
  CHECK(colour_depth_of("xterm-256color", "truecolor") == ColourDepth::full);
  CHECK(colour_depth_of("tmux-256color", "") == ColourDepth::indexed);
  CHECK(colour_depth_of("vt100", "") == ColourDepth::none);
  CHECK(colour_depth_of("dumb", "truecolor") == ColourDepth::none);
  CHECK(AnsiFormatter(ColourDepth::indexed).cell(1, 2) == "\x1b[48;5;230m  ");
}

TEST_CASE("SVG puts each weight in its cell and keeps text as text") {
  const auto affinity = [](const HeadId&, std::size_t, std::size_t key) { return key == 1 ? 1.0F : 0.0F; };
  SvgSheet sheet;
  sheet.add(figure_of(synthetic_maps("<script> a&b", "x", 1, 1, affinity)), "<script>");
  CHECK_THAT(sheet.document(), ContainsSubstring(hex_of(scale_colour(0)) + R"(" d="M1 0h1v1h-1zM1 1h1v1h-1z")"));
  CHECK_THAT(sheet.document(), ContainsSubstring(">a&amp;b</text>") && !ContainsSubstring("<script"));
}

TEST_CASE("users' text cannot end the page's data or take a slot's place") {
  HtmlPage page;
  page.add(synthetic_maps("</script><b> /* scripts */", "<!-- data -->", 1, 1), attention_kinds, {}, {});
  CHECK_THAT(page.document(),
             !ContainsSubstring("<b>") && !ContainsSubstring("<!--") && ContainsSubstring("/* scripts */"));
}

TEST_CASE("JSON and safetensors hold the exact weights by layer, head, query and key") {
  const AttentionMaps maps = synthetic_maps("a \"b\" c", "x y", 2, 3);
  const auto json = nlohmann::json::parse(attention_json(maps, attention_kinds, {}));
  CHECK(json["source"].dump() == R"(["▁a","▁\"b\"","▁c","</s>"])");
  CHECK(json["cross"][1][2][1][3].get<float>() == maps.cross[1].weight(2, 1, 3));
  CHECK(json["decoder"][0][0][0].dump() == "[1,0,0]");

  const Scratch scratch;
  AttentionTensors tensors;
  tensors.add(synthetic_maps("a", "x", 2, 3), attention_kinds, {});
  tensors.add(maps, attention_kinds, {});
  tensors.write(scratch / "maps.safetensors");
  const Safetensors file = read_safetensors(scratch / "maps.safetensors");
  const StoredTensor cross = as_weights(file.tensors).at("1.cross");
  CHECK(cross.shape == std::vector<std::int64_t>{2, 3, 3, 4});
  CHECK(cross.read().get()[((1 * 3 + 2) * 3 + 1) * 4 + 3] == maps.cross[1].weight(2, 1, 3));
  CHECK(file.metadata.at("1.source") == json["source"].dump());
}

TEST_CASE("right-to-left labels are kept apart, so that they stay over their columns") {
  const std::string text = draw_figure(figure_of(synthetic_maps("في من", "x", 1, 1)), {});
  CHECK_THAT(text, ContainsSubstring("\u200e\u200fفي\u200f\u200e  \u200e\u200fمن\u200f\u200e"));
}
