// The parts of document mode, with no model: a translation and its alignment are given.
#include <random>

#include <heed/tensor.hpp>

#include "catch.hpp"
#include "document/characters.hpp"
#include "document/paragraph.hpp"
#include "document/projection.hpp"
#include "document/sentences.hpp"
#include "document/warnings.hpp"
#include "support/words.hpp"

using namespace heed;
using namespace heed::document;

namespace {

/// Each span between ⟦ and ⟧, after a letter for its kind: literal, open, close, point or boundary.
std::string shown(const MarkedText& marked) {
  std::vector<Span> spans = marked.spans;
  for (Span& span : spans)
    span.text = "⟦" + ("LOCPB"[marker_of(span.kind) - marker_of(SpanKind::literal)] + span.text) + "⟧";
  return MarkedView{marked.text, spans}.unmarked();
}

/// The text without the notes of `shown`.
std::string bare(std::string text) {
  for (const char* note : {"⟦L", "⟦O", "⟦C", "⟦P", "⟦B", "⟧"}) text = replace_all(text, note, "");
  return text;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// What is translated stands between ‹ and ›, after ^ if it was in capitals.
std::string parsed(std::string_view line, const TextTest& knows = is_ascii, std::size_t longest = 1000) {
  const Paragraph paragraph =
      parse_paragraph(line, knows, [&](std::string_view text) { return text.size() <= longest; });
  std::string text;
  for (const Sentence& sentence : paragraph.sentences)
    text += sentence.lead + (sentence.capitals ? "^‹" : "‹") + shown(sentence.marked) + "›";
  return text + paragraph.tail;
}

/// Word `i` of the translation comes from the source's word `links[i]`.
std::string projected(std::string_view line, std::string_view translation, const std::vector<Index>& links,
                      bool omitted = false) {
  const MarkedText marked = parse_paragraph(line, is_ascii, [](auto) { return true; }).sentences.at(0).marked;
  const MaskedText masked = mask(marked.text, 'X', omitted);
  return project_spans(marked.spans, masked, translation, [&] {
    REQUIRE(links.size() == split_into_words(translation).size());
    WordAlignment alignment(links.size(), std::vector<float>(split_into_words(masked.text).size()));
    for (std::size_t i = 0; i < links.size(); ++i) alignment[i].at(links[i]) = 1;
    return alignment;
  });
}

}  // namespace

TEST_CASE("sentences end where a reader would end them") {
  // A bar stands for each break, with its space if it has one.
  const std::string expected = GENERATE(
      "It rains. |We stay! |Do you? |Yes… |Good.", "Dr. Weber met Mr. J. R. Smith at St. Paul's. |They talked.",
      "It costs 3.50 or 1,284.50. |That is 5. |Six is more.", "See e.g. Fig. 3 and No. 5, p. 12. |No. |I will not.",
      "We ate at Ann's. |Kids like art. |Say no. |Keep going.",
      "She lives in the U.S. |He joined the U.S. Navy at 5 p.m. on Monday.",
      "Das ist z. B. Obst bzw. Gemüse. |Am 3. Mai ca. 20 Stück usw. |Das reicht.",
      "\"Why?\" he asked. |\"Go.\" |(She left.) |Then he did.", "„Geh!“ |Er ging.", "Il dit : « Non. » |Puis il part.",
      "Wait ... what is that? |¿Qué? |Nada.", "a dog runs . |a cat sits. |dr. lee waits", "你好。|「走吧！」|好吗?|好",
      "「行こう。」と言った。|はい。", "यह घर है। |वह बड़ा है।", "Men load cotton onto a truck |A man sleeps on a couch.",
      "She takes a lot of vitamin A every day and reads The Times.");
  std::vector<std::string> wanted(1);
  for (const char letter : expected)
    letter == '|' ? static_cast<void>(wanted.emplace_back()) : wanted.back().push_back(letter);
  for (std::string& sentence : wanted) sentence = std::string(trim(sentence));
  const std::string text = replace_all(expected, "|", "");
  const std::vector<std::string_view> found = split_sentences(text);
  CHECK(std::vector<std::string>(found.begin(), found.end()) == wanted);
}

TEST_CASE("tags, addresses and placeholders are told from prose") {
  const std::string expected = GENERATE(
      "See ⟦Lhttps://example.org/a_(b)?c=1&d=2⟧, (⟦Lwww.example.org⟧) or ⟦Lfirst.last+x@example.org⟧.",
      "请看⟦Lhttps://example.org/wiki/川⟧。或⟦Lhttps://example.org⟧获取", "link:⟦Lftp://example.org/x⟧",
      "⟦L{count}⟧ ⟦L{{ a.b }}⟧ ⟦L${HOME}⟧ ⟦L$USER⟧ ⟦L%s⟧ ⟦L%2$.1f⟧ ⟦L%(name)s⟧ ⟦L%1⟧ ⟦L%PATH%⟧ ⟦L%dpx⟧ ⟦L{a}{b}⟧ "
      "⟦L&amp;⟧",
      "Run ⟦L`make all`⟧ or ⟦L<code>a < b</code>⟧ in ⟦L/usr/src⟧ on ⟦Lnotes.txt⟧ with ⟦L--force⟧ and ⟦Lmax_size⟧, "
      "⟦L@anna⟧.",
      "⟦B<p>⟧⟦O<a href=\"x>y\">⟧Go⟦C</a>⟧⟦P<img src=a.png>⟧⟦P<x id='1'/>⟧⟦P<!-- a. B -->⟧⟦B<br/>⟧⟦O<0>⟧",
      "⟦O**⟧Bold⟦C**⟧, ⟦O_⟧soft⟦C_⟧ and ⟦O[⟧a link⟦C](http://example.org/a_(b))⟧ [1].",
      "Press ⟦L<Enter>⟧, see ⟦L<https://example.org>⟧ or ⟦L<jo@example.org>⟧, ⟦O<b>⟧⟦O<my_tag>⟧now⟦C</my_tag>⟧",
      R"(Error:⟦B\n⟧Save the file.⟦B\n⟧⟦Lhttp://example.org⟧ ⟦LC:\new\table⟧ ⟦Ldocs\notes.txt⟧ ⟦La\b⟧)",
      "10 ⟦Lm²⟧ of ⟦LH₂O™⟧ and ⟦L½⟧",
      "50% of 100%sure, and/or 2 * 3 < 7 > 5, $5, R&D, e.g. a.m. <3 { well-known 1/2 #1", "a⟦B\t⟧b ⟦B|⟧ c⟦P\uFDD1⟧");
  CHECK(shown(mark_spans(bare(expected))) == expected);
}

TEST_CASE("a paragraph keeps its indent, bullets and all that has no word") {
  CHECK(parsed("  - One.  Two. ") == "  - ‹One.›  ‹Two.› ");
  CHECK(parsed("> 1. [x] Do it") == "> 1. [x] ‹Do it›");
  CHECK(parsed("\t(iv) Go\t•Stop") == "\t(iv) ‹Go›\t•‹Stop›");
  CHECK(parsed("## -5 is cold") == "## ‹-5 is cold›");
  CHECK(parsed("3. Mai ist frei") == "‹3. Mai ist frei›");
  CHECK(parsed("<li><b>One.</b> Two</li>") == "<li>‹⟦O<b>⟧One.⟦C</b>⟧› ‹Two›</li>");
  for (const char* line : {"", " \t", "---", "| 1 | 2.5 |", "https://example.org", "川 😍"})
    CHECK(parsed(line) == line);
  CHECK(parsed("aaa bbb, {ccc} ddd eee", is_ascii, 12) == "‹aaa bbb,› ‹⟦L{ccc}⟧ ddd eee›");
}

TEST_CASE("what the model lacks becomes a span, and capitals become ordinary case") {
  CHECK(parsed("We “love” 😍 Łódź, Нижний Новгород and 東京—don’t we?") ==
        "‹We ⟦O“⟧love⟦C”⟧ ⟦P😍⟧ ⟦LŁódź⟧, ⟦LНижний Новгород⟧ and ⟦L東京⟧⟦P—⟧don't we?›");
  CHECK(parsed("I SAY I LIKE ŁÓDŹ AT {Place}. So do I.") == "^‹I say I like ⟦LŁÓDŹ⟧ at ⟦L{Place}⟧.› ‹So do I.›");
  CHECK(parsed("The Dog", [](std::string_view text) { return to_lower(text) == text; }) == "‹the dog›");
  CHECK(parsed("THE DOG", [](std::string_view text) { return to_upper(text) == text; }) == "‹THE DOG›");
  CHECK(to_upper("größe") == "GRÖSSE");
}

TEST_CASE("the model reads stand-ins for literals, and nothing of other spans") {
  const std::string marked = parse_paragraph("Put <b>{a}</b> in X1 😍, yes—no %s.", is_ascii, [](auto) { return true; })
                                 .sentences.at(0)
                                 .marked.text;
  CHECK(mask(marked).text == "Put X2 in X1, yes no X3.");
  CHECK(mask(marked, 'X', true).text == "Put in X1, yes no.");
}

TEST_CASE("spans go where the alignment puts them") {
  CHECK(projected("I <b>saw <i>the</i></b> <u>dog</u>.", "Den Hund sah ich.", {2, 3, 1, 0, 4}) ==
        "<b><i>Den</i></b> <u>Hund</u> sah ich.");
  CHECK(projected("a <b>red</b> <i>car</i>", "une voiture rouge", {0, 2, 1}) == "une <i>voiture</i> <b>rouge</b>");
  CHECK(projected("<b>All of it.</b>", "Alles.", {}) == "<b>Alles.</b>");
  CHECK(projected("un<b>believ</b>able news", "tolle Nachricht", {0, 1}) == "<b>tolle</b> Nachricht");
  CHECK(projected("Nice view 😍 here 🎉.", "Schöne Sicht hier.", {0, 1, 2, 3}) == "Schöne Sicht 😍 hier 🎉.");
  CHECK(projected("one</b> two <i>three", "eins zwei drei", {0, 1, 2}) == "eins</b> zwei <i>drei");
  CHECK(projected("see <a>{x}</a>.", "siehe.", {0, 1}, true) == "siehe <a>{x}</a>.");
  CHECK(projected("go ({x}) now", "geh jetzt", {0, 3}, true) == "geh {x} jetzt");
}

TEST_CASE("a literal comes out once, whatever the model does with its stand-in") {
  CHECK(projected("{a} of {b} items", "X2-Dinge: X1", {}) == "{b}-Dinge: {a}");
  CHECK(projected("{a} items", "X1 Dinge,X1", {}) == "{a} Dinge,");
  CHECK(projected("keep {a} items", "behalte X12 Dinge", {0, 2, 2}) == "behalte {a} X12 Dinge");
}

TEST_CASE("a compound does not lengthen an address") {
  CHECK(projected("the https://a.org/b page", "die X1-Seite.", {}) == "die https://a.org/b Seite.");
  CHECK(projected("mail me@a.org, please", "bitte Mail-X1.", {}) == "bitte Mail me@a.org.");
}

TEST_CASE("under any alignment each word and span comes out once, and tags stay nested") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string line = "Go", translation = "w0";
    std::vector<std::string> open, once{"w0"};
    for (int i = 1; i < 14; ++i) {
      const std::string name = "t" + std::to_string(i) + "x";
      if (const auto draw = random() % 5; draw == 0) {
        line += " " + once.emplace_back("<" + open.emplace_back(name) + " a=1>");
      } else if (draw == 1 && !open.empty()) {
        line += once.emplace_back("</" + open.back() + ">");
        open.pop_back();
      } else {
        line += " " + (draw == 2 ? once.emplace_back("{" + name + "}") : "word");
      }
      if (random() % 3 == 0) translation += " " + once.emplace_back("w" + name);
    }
    const MarkedText marked = mark_spans(line);
    const MaskedText masked = mask(marked.text);
    const std::string text = project_spans(marked.spans, masked, translation, [&] {
      const axes::Source sources(split_into_words(masked.text).size());
      const auto weights =
          softmax<axes::Source>(4 * Generator(trial).normal(axes::Target(split_words(translation).size()), sources));
      WordAlignment alignment;
      for (const auto& row : unbind<axes::Target>(weights)) alignment.push_back(row.to_vector());
      return alignment;
    });
    INFO(line << " became " << text);
    for (const std::string& part : once) CHECK((text.find(part) != text.npos && text.find(part) == text.rfind(part)));
    std::vector<std::string> left_open;
    for (const Span& span : mark_spans(text).spans) {
      if (span.kind == SpanKind::open) left_open.push_back(span.name);
      if (span.kind != SpanKind::close) continue;
      REQUIRE((!left_open.empty() && left_open.back() == span.name));
      left_open.pop_back();
    }
    CHECK(left_open == open);
  }
}

TEST_CASE("a number is missed if its digits change, but not if its separators or script do") {
  const auto missed = [](std::string_view source, std::string_view translation) {
    std::vector<std::string> warnings;
    check_numbers(source, translation, warnings);
    return warnings.empty() ? "" : warnings[0].substr(warnings[0].find(": ") + 2);
  };
  CHECK(missed("1,284.50 or 10 000 at 10:30", "1 284,50 oder 10000 um 10.30").empty());
  CHECK(missed("on 2024-05-03, 25 of 7", "am 03.05.2024, ٢٥ von ７").empty());
  CHECK(missed("order 20417 of 1,284.50", "Auftrag 2047 über 1.284,5") == "20417 1,284.50");
  CHECK(missed("May 3, 1999", "1999-05-03").empty());
  CHECK(missed("1.5", "1,05") == "1.5");
  CHECK(missed("5 and 5", "5 und 5.000") == "5");
}
