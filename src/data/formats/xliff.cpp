// Pairs from XLIFF: the trans-units of version 1, and the segments of version 2.
#include <map>
#include <utility>
#include <vector>

#include "data/formats/units.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t max_xliff_segments = 10'000;

/// A `source`, `seg-source` or `target`.
struct XliffSide {
  /// Version 1 marks the sentences of a paragraph.
  struct Mark {
    std::string id;
    std::size_t begin;
    std::size_t size = 0;
  };
  std::string text;
  std::vector<Mark> marks;

  std::string_view text_of(const Mark& mark) const { return std::string_view(text).substr(mark.begin, mark.size); }
};

struct XliffUnit {
  std::size_t line = 0;
  std::string state{};
  bool is_suggestion = false;
  XliffSide source{}, segmented_source{}, target{};
  InlineText inline_text{};
};

class XliffReader final : public XmlReader {
 public:
  XliffReader(const Place& place, const ColumnRequest& request, const TakeRecord& take)
      : XmlReader(place), units(place, request, take) {}

  BilingualUnits units;

 private:
  static bool is_unit(std::string_view name) { return name == "trans-unit" || name == "segment"; }

  void open(std::string_view name, XmlAttributes attributes) override {
    if (side_ != nullptr) {
      if (name == "mrk" && attributes["mtype"] == "seg" && !mark_depth_) {
        if (side_->marks.size() == max_xliff_segments) refuse("a unit has more than 10,000 segments");
        side_->marks.push_back({std::string(attributes["mid"].substr(0, 100)), side_->text.size()});
        mark_depth_ = depth();
      }
      return append(side_->text, unit_.inline_text.open(name, attributes));
    }
    if (name == "xliff" && !attributes["srcLang"].empty())
      units.set_languages(attributes["srcLang"], attributes["trgLang"], line());
    if (name == "file" && !attributes["source-language"].empty())
      units.set_languages(attributes["source-language"], attributes["target-language"], line());

    translatable_.resize(depth());
    const std::string_view translate =
        attributes["restype"] == "x-gettext-domain-header" ? "no" : attributes["translate"];
    translatable_.push_back(translate.empty() ? depth() == 0 || translatable_.back() : translate != "no");

    if (is_unit(name)) unit_ = {line(), std::string(attributes["state"])};
    if (!is_unit(parent())) return;  // suggestions, such as alt-trans, have sources and targets too
    side_ = name == "source"       ? &unit_.source
            : name == "seg-source" ? &unit_.segmented_source
            : name == "target"     ? &unit_.target
                                   : nullptr;
    side_depth_ = depth();
    if (name == "target" && parent() == "trans-unit") {
      unit_.state = attributes["state"];
      unit_.is_suggestion = attributes["state-qualifier"] == "fuzzy-match" && unit_.state.empty();
    }
  }

  void text(std::string_view characters) override {
    if (side_ != nullptr) append(side_->text, unit_.inline_text.text(characters));
  }

  void close(std::string_view name) override {
    if (side_ == nullptr) {
      if (is_unit(name)) hand_over(std::exchange(unit_, {}));
    } else if (depth() == side_depth_) {
      side_ = nullptr;
    } else {
      unit_.inline_text.close();
      if (mark_depth_ != depth()) return;
      side_->marks.back().size = side_->text.size() - side_->marks.back().begin;
      mark_depth_.reset();
    }
  }

  void hand_over(const XliffUnit& unit) {
    if (!translatable_[depth()]) return units.skip("not to be translated", unit.line);
    const std::string& state = unit.state;
    if (state == "new" || state == "initial" || state.starts_with("needs-") || unit.is_suggestion) {
      const bool has_draft = !is_blank(unit.target.text) && unit.target.text != unit.source.text;
      return units.skip(has_draft ? "fuzzy" : "untranslated", unit.line);
    }
    const bool had_codes = unit.inline_text.had_codes;
    if (unit.segmented_source.marks.empty() || unit.target.marks.empty())
      return units.add(unit.source.text, unit.target.text, unit.line, had_codes);
    std::map<std::string_view, std::string_view> targets;
    for (const auto& mark : unit.target.marks) targets[mark.id] = unit.target.text_of(mark);
    if (targets.size() < unit.target.marks.size())
      return units.add(unit.source.text, unit.target.text, unit.line, had_codes);
    for (const auto& mark : unit.segmented_source.marks)
      units.add(unit.segmented_source.text_of(mark), std::exchange(targets[mark.id], {}), unit.line, had_codes);
  }

  std::vector<bool> translatable_;  ///< for each depth
  XliffUnit unit_;
  XliffSide* side_ = nullptr;
  std::size_t side_depth_ = 0;
  std::optional<std::size_t> mark_depth_;
};

}  // namespace

void read_xliff(TextStream& text, const ColumnRequest& request, const TakeRecord& take) {
  XliffReader reader(Place(text), request, take);
  reader.parse(text);
  reader.units.finish();
}

}  // namespace heed
