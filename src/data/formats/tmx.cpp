// Pairs from a TMX translation memory, whose units have a variant for each language.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "data/formats/units.hpp"
#include "support/option_values.hpp"

namespace heed {
namespace {

constexpr std::size_t sampled_tmx_units = 200;
constexpr std::size_t max_tmx_variants = 1000;

struct TmxUnit {
  struct Variant {
    std::string language;
    std::string text{};
    bool had_codes = false;
  };
  std::vector<Variant> variants;
  std::size_t line = 0;
};

std::string_view primary_language(std::string_view tag) { return tag.substr(0, tag.find_first_of("-_")); }

class TmxReader final : public XmlReader {
 public:
  TmxReader(const Place& place, const ColumnRequest& request, const TakeRecord& take)
      : XmlReader(place), request_(request), units_(place, take) {}

  void finish() {
    if (!languages_ && !sample_.empty()) start();
    units_.finish();
  }

 private:
  void open(std::string_view name, XmlAttributes attributes) override {
    if (segment_depth_) return text_of_variant(inline_.open(name, attributes));
    if (name == "header") source_language_ = attributes["srclang"];
    if (name == "tu") {
      unit_ = {{}, line()};
      unit_bytes_ = 0;
    }
    if (name == "tuv") {
      if (unit_.variants.size() == max_tmx_variants) refuse("a unit has more than 1,000 variants");
      unit_.variants.push_back({std::string(attributes["lang"].substr(0, 100))});
    }
    if (name == "seg" && parent() == "tuv" && !unit_.variants.empty()) {
      segment_depth_ = depth();
      inline_ = {};
    }
  }

  void text(std::string_view characters) override {
    if (segment_depth_) text_of_variant(inline_.text(characters));
  }

  void text_of_variant(std::string_view characters) {
    unit_bytes_ += characters.size();
    if (unit_bytes_ > max_line_bytes) refuse("a unit has more than 16 MiB of text");
    unit_.variants.back().text += characters;
  }

  void close(std::string_view name) override {
    if (segment_depth_ == depth()) {
      segment_depth_.reset();
      unit_.variants.back().had_codes = inline_.had_codes;
    } else if (segment_depth_) {
      inline_.close();
    } else if (name == "tu" && languages_) {
      hand_over(std::exchange(unit_, {}));
    } else if (name == "tu") {
      sample_.push_back(std::exchange(unit_, {}));
      sampled_bytes_ += unit_bytes_;
      if (sampled_bytes_ > max_line_bytes || sample_.size() == sampled_tmx_units) start();
    }
  }

  /// The languages of the sample, with the header's source first. Regions count only within a single language.
  std::vector<Column> sampled_languages() const {
    std::vector<Column> languages;
    for (const bool with_regions : {false, true}) {
      if (languages.size() > 1) break;
      languages.clear();
      for (const TmxUnit& unit : sample_) {
        for (const auto& variant : unit.variants) {
          const std::string_view tag = with_regions ? variant.language : primary_language(variant.language);
          const auto is_same = [&](const Column& known) { return language_match(known.name, tag) == 2; };
          if (languages.size() < max_tmx_variants && std::ranges::none_of(languages, is_same))
            languages.push_back({std::string(tag)});
        }
      }
    }
    std::ranges::stable_partition(languages, [&](const Column& language) { return is_source(language); });
    return languages;
  }

  bool is_source(const Column& language) const { return language_match(language.name, source_language_) > 0; }

  void start() {
    const auto& parts = request_.parts();
    if (!request_.empty() && !whole_number<int>(parts[0]) && !whole_number<int>(parts[1])) {
      languages_ = {parts[0], parts[1]};
    } else {
      const std::vector<Column> languages = sampled_languages();
      const bool is_stated = request_.empty() && languages.size() == 2 && is_source(languages[0]);
      const ChosenColumns pair =
          is_stated ? ChosenColumns{0, 1} : request_.choose(languages, place().name(), place().warnings());
      languages_ = {languages[pair[0]].name, languages[pair[1]].name};
    }
    for (const TmxUnit& unit : std::exchange(sample_, {})) hand_over(unit);
  }

  /// Each variant goes to the side that it matches best. Several on a side are alternatives, and give a pair each.
  void hand_over(const TmxUnit& unit) {
    std::array<std::vector<const TmxUnit::Variant*>, 2> sides;
    std::array<int, 2> best{1, 1};
    for (const auto& variant : unit.variants) {
      units_.note_language(variant.language);
      const std::array matches{language_match((*languages_)[0], variant.language),
                               language_match((*languages_)[1], variant.language)};
      const int side = matches[1] > matches[0] || (matches[1] == matches[0] && !sides[0].empty()) ? 1 : 0;
      if (matches[side] > best[side]) sides[side].clear();
      if (matches[side] >= best[side]) sides[side].push_back(&variant);
      best[side] = std::max(best[side], matches[side]);
    }
    if (sides[0].empty() || sides[1].empty())
      return units_.skip(unit.variants.size() > 1 ? "in other languages" : "untranslated", unit.line);
    for (const auto& side : sides) {
      const std::string &first = side.front()->language, &last = side.back()->language;
      if (language_match(first, last) < 2 && !std::exchange(met_mixed_side_, true))
        place().warn(unit.line, "both " + excerpt_of(first) + " and " + excerpt_of(last) +
                                    " give pairs; to keep them apart, name one in --columns");
    }
    for (std::size_t i = 0; i < std::max(sides[0].size(), sides[1].size()); ++i) {
      const auto& source = *sides[0][std::min(i, sides[0].size() - 1)];
      const auto& target = *sides[1][std::min(i, sides[1].size() - 1)];
      units_.add(source.text, target.text, unit.line, source.had_codes || target.had_codes);
    }
  }

  const ColumnRequest& request_;
  UnitCounter units_;
  std::string source_language_;
  std::vector<TmxUnit> sample_;
  std::size_t sampled_bytes_ = 0;
  std::optional<std::array<std::string, 2>> languages_;
  bool met_mixed_side_ = false;

  TmxUnit unit_;
  std::size_t unit_bytes_ = 0;
  std::optional<std::size_t> segment_depth_;
  InlineText inline_;
};

}  // namespace

void read_tmx(TextStream& text, const ColumnRequest& request, const TakeRecord& take) {
  TmxReader reader(Place(text), request, take);
  reader.parse(text);
  reader.finish();
}

}  // namespace heed
