#include "document/projection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "document/characters.hpp"

namespace heed::document {
namespace {

/// Of words. An empty one is a gap.
struct WordRange {
  Index begin = 0;
  Index end = 0;

  auto operator<=>(const WordRange&) const = default;
};

/// A pair of tags with what lies between them, or a lone span as both `open` and `close`. A tag whose partner lies
/// outside the sentence reaches to that edge of its parent, which keeps the nesting of the whole line.
struct Element {
  std::optional<std::size_t> open, close;
  WordRange source;
  std::vector<Element> children{};
  WordRange target{};
};

class Projection {
 public:
  Projection(std::span<const Span> spans, const MaskedText& source, std::string_view translation,
             const std::function<WordAlignment()>& align)
      : spans_(spans),
        source_(source),
        translation_(translation),
        align_(align),
        source_words_(split_into_words(source.text)),
        words_(split_into_words(translation)) {}

  std::string text() && {
    Element root = parse();
    root.target = {0, std::ssize(words_)};
    locate_children(root);
    write(root);
    return std::move(text_);
  }

 private:
  bool is_copied(std::size_t span) const {
    const std::string& stand_in = source_.anchors[span].stand_in;
    return !stand_in.empty() && std::ranges::any_of(words_, [&](std::string_view word) {
      return find_stand_in(word, stand_in) != word.npos;
    });
  }

  Element parse() const {
    const Index count = std::ssize(source_words_);
    std::vector<Element> open{{{}, {}, {0, count}}};
    const auto finish = [&](std::optional<std::size_t> close, Index end) {
      Element element = std::move(open.back());
      open.pop_back();
      element.close = close;
      element.source.end = end;
      open.back().children.push_back(std::move(element));
    };
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      // A pair of tags inside a word takes in all of it.
      const bool opens = spans_[i].kind == SpanKind::open;
      const Index gap = std::ranges::count_if(source_words_, [&](std::string_view word) {
        return offset_in(source_.text, word) + (opens ? word.size() : 1) <= source_.anchors[i].offset;
      });
      const auto is_partner = [&](const Element& element) {
        return element.open && spans_[*element.open].name == spans_[i].name;
      };
      if (opens) {
        open.push_back({i, {}, {gap, gap}});
      } else if (spans_[i].kind != SpanKind::close) {
        if (!is_copied(i)) open.back().children.push_back({i, i, {gap, gap}});
      } else if (std::ranges::any_of(open, is_partner)) {
        while (!is_partner(open.back())) finish({}, gap);
        finish(i, gap);
      } else {
        open.push_back({{}, {}, {open.back().source.begin, gap}, std::exchange(open.back().children, {})});
        finish(i, gap);
      }
    }
    while (open.size() > 1) finish({}, count);
    return std::move(open.front());
  }

  /// For each word of the translation, the probability that it comes from these source words.
  std::vector<float> share_from(Index begin, Index end) {
    if (!alignment_) alignment_ = align_();
    std::vector<float> shares;
    for (const std::vector<float>& row : *alignment_)
      shares.push_back(std::accumulate(row.begin() + begin, row.begin() + end, 0.0F));
    return shares;
  }

  /// The gap that best parts what comes from before the source's `gap` from the rest, and splits no taken words.
  Index best_gap(Index gap, const Element& parent, WordRange room, const std::vector<Element*>& taken) {
    if (gap <= parent.source.begin || room.begin == room.end) return room.begin;
    if (gap >= parent.source.end) return room.end;
    const std::vector<float> left = share_from(0, gap), previous = share_from(gap - 1, gap),
                             next = share_from(gap, gap + 1);
    Index best = room.begin;
    float most = -HUGE_VALF, parted = 0;
    for (Index at = room.begin; at <= room.end; ++at) {
      if (at > room.begin) parted += left[at - 1] - 0.5F;
      const float score = parted + (at > room.begin ? previous[at - 1] : 0) + (at < room.end ? next[at] : 0);
      const auto is_split = [&](const Element* other) { return other->target.begin < at && at < other->target.end; };
      if (score > most && std::ranges::none_of(taken, is_split)) std::tie(most, best) = std::pair(score, at);
    }
    return best;
  }

  /// The run of free words with the greatest sum of their shares above half the largest. Empty if none is free.
  WordRange best_range(WordRange source, WordRange room, const std::vector<Element*>& taken) {
    std::vector<float> shares = share_from(source.begin, source.end);
    for (const Element* other : taken)
      std::fill(shares.begin() + other->target.begin, shares.begin() + other->target.end, -HUGE_VALF);
    const float threshold =
        std::max(0.0F, *std::max_element(shares.begin() + room.begin, shares.begin() + room.end) / 2);
    WordRange best{room.end, room.end};
    float most = -HUGE_VALF, total = 0;
    for (Index begin = room.begin, at = begin; at < room.end; ++at) {
      if (total <= 0) std::tie(begin, total) = std::pair(at, 0.0F);
      total += shares[at] - threshold;
      if (total > most) std::tie(most, best) = std::pair(total, WordRange{begin, at + 1});
    }
    return best;
  }

  void locate_children(Element& parent) {
    WordRange room = parent.target;
    std::span free(parent.children);
    if (!free.empty() && !free.front().open) {
      free.front().target = {room.begin, best_gap(free.front().source.end, parent, room, {})};
      room.begin = free.front().target.end;
      free = free.subspan(1);
    }
    if (!free.empty() && !free.back().close) {
      free.back().target = {best_gap(free.back().source.begin, parent, room, {}), room.end};
      room.end = free.back().target.begin;
      free = free.first(free.size() - 1);
    }
    std::vector<Element*> taken;
    for (Element& child : free) {
      if (child.source.begin >= child.source.end || room.begin == room.end) continue;
      child.target = child.source == parent.source && taken.empty() ? room : best_range(child.source, room, taken);
      taken.push_back(&child);
    }
    for (Element& child : free) {
      if (child.target.begin < child.target.end) continue;
      const Index gap = best_gap(child.source.begin, parent, room, taken);
      child.target = {gap, gap};
    }
    std::ranges::stable_sort(free, {}, &Element::target);
    for (Element& child : parent.children) locate_children(child);
  }

  void write(const Element& element) {
    if (element.open) write_span(*element.open, element.target.begin == element.target.end);
    for (const Element& child : element.children) {
      write_words(child.target.begin);
      write(child);
    }
    write_words(element.target.end);
    if (element.close && element.close != element.open) text_ += spans_[*element.close].text;
  }

  void write_space() {
    if (last_ != ' ' && !space_.empty()) text_ += space_, last_ = ' ';
    space_ = {};
  }

  void write_span(std::size_t index, bool is_empty) {
    const Span& span = spans_[index];
    const Anchor& anchor = source_.anchors[index];
    if (span.kind == SpanKind::open) {
      if (is_empty && anchor.space_before) space_ = " ";
      if (!is_empty && parts_words_ && space_.empty() && is_word_character(first_code(words_[written_]))) space_ = " ";
      if (!is_empty || anchor.space_before) write_space(), parts_words_ = false;
      text_ += span.text;
      return;
    }
    const bool is_literal = span.kind == SpanKind::literal;
    const bool had_space = !space_.empty() || (last_ == ' ' && anchor.space_after);
    space_ = anchor.space_before || (is_literal && (had_space || is_word_character(last_))) ? " " : "";
    write_space();
    text_ += span.text;
    last_ = is_literal ? U'X' : last_code(span.text);
    parts_words_ = is_literal || !anchor.word_after;
    space_ = had_space && parts_words_ ? " " : "";
  }

  void write_words(Index end) {
    for (; written_ < end; ++written_) {
      std::string_view word = words_[written_];
      if (std::exchange(parts_words_, false) && space_.empty() && is_word_character(first_code(word))) space_ = " ";
      write_space();
      last_ = last_code(word);
      const std::size_t after = offset_in(translation_, word) + word.size();
      if (written_ + 1 < std::ssize(words_))
        space_ = translation_.substr(after, offset_in(translation_, words_[written_ + 1]) - after);
      write_with_literals(word);
    }
  }

  /// A stand-in that the model repeated gives its literal the first time, and nothing after.
  void write_with_literals(std::string_view word) {
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      const std::string& stand_in = source_.anchors[i].stand_in;
      const std::size_t at = stand_in.empty() ? word.npos : find_stand_in(word, stand_in);
      if (at == word.npos) continue;
      std::string before(word.substr(0, at)), after(word.substr(at + stand_in.size()));
      const std::string& literal = spans_[i].text;
      // A compound such as "X1-Seite" must not make another address of it.
      if (before.ends_with('-') && literal_size(before + literal, ' ') > before.size()) before.back() = ' ';
      if (literal_size(literal + after, ' ') > literal.size()) after.replace(0, after.starts_with('-') ? 1 : 0, " ");
      write_with_literals(before);
      if (!replaced_[i]) text_ += literal;
      replaced_[i] = true;
      return write_with_literals(after);
    }
    text_ += word;
  }

  std::span<const Span> spans_;
  const MaskedText& source_;
  std::string_view translation_;
  const std::function<WordAlignment()>& align_;
  std::vector<std::string_view> source_words_;
  std::vector<std::string_view> words_;
  std::optional<WordAlignment> alignment_;

  std::string text_;
  std::vector<bool> replaced_ = std::vector<bool>(spans_.size());
  Index written_ = 0;
  std::string_view space_;    ///< due before whatever comes next, but for a closing tag
  char32_t last_ = ' ';       ///< written, tags aside
  bool parts_words_ = false;  ///< a word that comes next needs a space
};

}  // namespace

std::string project_spans(std::span<const Span> spans, const MaskedText& source, std::string_view translation,
                          const std::function<WordAlignment()>& align) {
  return spans.empty() ? std::string(translation) : Projection(spans, source, translation, align).text();
}

}  // namespace heed::document
