#include "document/paragraph.hpp"

#include <algorithm>
#include <utility>

#include "document/characters.hpp"
#include "document/masking.hpp"
#include "document/segments.hpp"
#include "document/sentences.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

/// In one sentence. It bounds the depth of nesting, and the work of putting them back.
constexpr std::size_t most_spans = 100;

SpanKind kind_of_unknown(char32_t before, char32_t code, char32_t after) {
  if (is_word_character(code) || is_letter(code)) return SpanKind::literal;
  const std::string_view category = category_of(code);
  if (category == "Ps" || category == "Pe") return category == "Ps" ? SpanKind::open : SpanKind::close;
  if (category != "Pi" && category != "Pf") return SpanKind::point;
  // Languages disagree on which quotation mark opens.
  if (before != 0 && !is_space(before) && before != marker_of(SpanKind::open)) return SpanKind::close;
  return category == "Pi" || is_word_character(after) ? SpanKind::open : SpanKind::close;
}

/// Adds `plain`, which has no markers, with a span for each word or character that the model lacks.
/// A word that it knows in lower case is put so if `lowers` is set or the word is in ASCII.
void add_known(MarkedText& marked, std::string_view plain, const TextTest& knows, bool lowers) {
  std::size_t done = 0;
  bool after_literal = false;
  for (const std::string_view word : knows(plain) ? std::vector<std::string_view>() : split_into_words(plain, false)) {
    if (knows(word)) continue;
    const std::size_t begin = offset_in(plain, word);
    const std::string_view between = plain.substr(done, begin - done);
    done = begin + word.size();
    const char32_t before = last_code(begin > 0 ? plain.substr(0, begin) : marked.text);
    const char32_t after = first_code(plain.substr(done));
    const bool is_ascii = std::ranges::all_of(word, [](unsigned char byte) { return byte < 0x80; });
    const bool is_apostrophe = word == "’" && is_letter(before) && is_letter(after);
    const std::string simpler = is_apostrophe ? "'" : lowers || is_ascii ? to_lower(word) : std::string(word);
    const SpanKind kind = kind_of_unknown(before, first_code(word), after);
    const bool is_literal = kind == SpanKind::literal && !knows(simpler);
    if (std::exchange(after_literal, is_literal) && is_literal && between.size() <= 1 && !has_letter(between)) {
      marked.spans.back().text.append(between).append(word);
    } else if (marked.text += between; knows(simpler)) {
      marked.text += simpler;
    } else {
      marked.add({kind, std::string(word)});
    }
  }
  marked.text += plain.substr(done);
}

class ParagraphParser {
 public:
  ParagraphParser(const TextTest& knows, const TextTest& fits) : knows_(knows), fits_(fits) {}

  Paragraph parse(std::string_view line) && {
    const MarkedText marked = mark_spans(line);
    for (MarkedView rest{marked.text, marked.spans}; !rest.text.empty(); copy(rest.take(marker_size))) {
      copy(rest.take(bullet_size(rest.text)));
      std::string_view ahead = rest.text;
      const std::string_view block =
          take_while(ahead, [](char32_t code) { return code != marker_of(SpanKind::boundary); });
      for_each_part(rest.take(block.size()), split_sentences(block),
                    [&](MarkedView sentence) { add_sentence(sentence); });
    }
    return std::move(paragraph_);
  }

 private:
  void copy(MarkedView text) { paragraph_.tail += text.unmarked(); }

  /// Copies what lies around the parts, and those without a letter.
  void for_each_part(MarkedView text, const std::vector<std::string_view>& parts,
                     const std::function<void(MarkedView)>& add) {
    for (const std::string_view part : parts) {
      copy(text.take(offset_in(text.text, part)));
      has_letter(part) ? add(text.take(part.size())) : copy(text.take(part.size()));
    }
    copy(text);
  }

  MarkedText with_unknown_marked(MarkedView sentence, bool lowers) const {
    MarkedText marked;
    for (const Span& span : sentence.spans) {
      add_known(marked, take_while(sentence.text, [](char32_t code) { return !is_marker(code); }), knows_, lowers);
      marked.add(span);
      take_character(sentence.text);
    }
    add_known(marked, sentence.text, knows_, lowers);
    return marked;
  }

  void add_sentence(MarkedView sentence) {
    // What the model lacks is marked first, to stay as it is. A model of text in capitals reads them as they are.
    bool capitals = is_in_capitals(sentence.text);
    MarkedText marked = with_unknown_marked(sentence, capitals || is_uncased_);
    if (capitals) {
      const MarkedText recased = with_unknown_marked({to_sentence_case(marked.text), marked.spans}, true);
      capitals = recased.spans.size() == marked.spans.size();
      if (capitals) marked.text = recased.text;
    }
    const auto fits = [&](std::string_view text) {
      return count_markers(text) <= most_spans && fits_(mask(text).text);
    };
    const auto segments =
        fits(marked.text) ? std::vector<std::string_view>{marked.text} : split_into_segments(marked.text, fits);
    if (segments.size() > 1 && count_markers(marked.text) <= most_spans) paragraph_.has_cut_sentence = true;
    for_each_part({marked.text, marked.spans}, segments, [&](MarkedView segment) {
      paragraph_.sentences.push_back({std::exchange(paragraph_.tail, {}),
                                      {std::string(segment.text), {segment.spans.begin(), segment.spans.end()}},
                                      capitals});
    });
  }

  const TextTest& knows_;
  const TextTest& fits_;
  bool is_uncased_ = !knows_("A");
  Paragraph paragraph_;
};

}  // namespace

Paragraph parse_paragraph(std::string_view line, const TextTest& knows, const TextTest& fits) {
  return ParagraphParser(knows, fits).parse(line);
}

}  // namespace heed::document
