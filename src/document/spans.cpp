#include "document/spans.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "document/characters.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

/// Of a comment, an element of code or a link's target.
constexpr std::size_t longest_span = 4096;

/// The start of `text` up to the end of `closing`, which is sought from `from` on. Empty if it is not near.
std::string_view through(std::string_view text, std::size_t from, std::string_view closing) {
  const std::size_t at = text.substr(0, longest_span).find(closing, from);
  return text.substr(0, at == text.npos ? 0 : at + closing.size());
}

bool is_listed(std::string_view list, const std::string& name) { return list.find(' ' + name + ' ') != list.npos; }

std::optional<Span> tag_at(std::string_view text) {
  if (text.starts_with("<!--")) return Span{SpanKind::point, std::string(through(text, 4, "-->"))};
  const bool closes = text.starts_with("</");
  std::string_view rest = text.substr(closes ? 2 : 1);
  const std::string name =
      to_lower(take_while(rest, [](char32_t code) { return is_word_character(code) || is_one_of(U"!?_:-", code); }));
  if (name.empty() || !is_one_of(U" />", first_code(rest)) || (is_digit(first_code(name)) && !rest.starts_with('>')))
    return {};
  // The search ends at the next `<`, so no byte is read often. A quoted value may hold a `>`.
  std::size_t end = 0;
  for (char quote = 0; end < rest.size() && rest[end] != '<' && (quote != 0 || rest[end] != '>'); ++end) {
    if (rest[end] == quote) {
      quote = 0;
    } else if (quote == 0 && end > 0 && rest[end - 1] == '=' && (rest[end] == '"' || rest[end] == '\'')) {
      quote = rest[end];
    }
  }
  if (!rest.substr(end).starts_with('>')) return {};
  const std::string tag(text.substr(0, offset_in(text, rest) + end + 1));
  if (!closes && is_listed(" code kbd samp tt var pre script style ", name)) {
    const std::string_view element = through(text, tag.size(), "</" + name + ">");
    if (!element.empty()) return Span{SpanKind::literal, std::string(element)};
  }
  constexpr std::string_view blocks =
      " p br hr div li ul ol dl dt dd table thead tbody tr td th caption h1 h2 h3 h4 h5 h6 title html head body"
      " blockquote section article header footer nav main figure figcaption option ";
  if (is_listed(blocks, name)) return Span{SpanKind::boundary, tag};
  const bool is_empty =
      tag.ends_with("/>") || is_listed(" img input wbr meta link ", name) || is_one_of(U"!?", name[0]);
  return Span{closes ? SpanKind::close : is_empty ? SpanKind::point : SpanKind::open, tag, name};
}

std::optional<Span> markdown_at(std::string_view text, char32_t before) {
  std::string_view run = text.substr(0, 3);
  run = run.substr(0, run.find_first_not_of(text[0]));
  if (text[0] == '`') return Span{SpanKind::literal, std::string(through(text, run.size(), run))};
  if (text.starts_with("](")) {
    std::string_view target = through(text, 2, ")");
    if (target.find('(', 2) != target.npos) target = std::max(target, through(text, target.size(), ")"));
    return Span{SpanKind::close, std::string(target), "["};
  }
  if (text.starts_with("[") || text.starts_with("![")) {
    const std::size_t size = text.find('[') + 1;
    const std::size_t end = std::min(text.find_first_of("[]", size), text.size());
    if (text.substr(end).starts_with("](")) return Span{SpanKind::open, std::string(text.substr(0, size)), "["};
  }
  if (text[0] != '*' && text[0] != '_' && !text.starts_with("~~")) return {};
  const auto is_gap = [](char32_t code) { return code == 0 || is_space(code); };
  const char32_t after = first_code(text.substr(run.size()));
  const bool opens = !is_gap(after) && !is_word_character(before) && (is_gap(before) || !is_one_of(U".,;:!?)", after));
  const bool closes = !is_gap(before) && !is_word_character(after);
  if (!opens && !closes) return {};
  return Span{opens ? SpanKind::open : SpanKind::close, std::string(run), std::string(run)};
}

/// One without text is none.
std::optional<Span> span_at(std::string_view text, char32_t before) {
  if (is_marker(first_code(text))) return Span{SpanKind::point, std::string(text.substr(0, marker_size))};
  if (text[0] == '\t' || (text[0] == '|' && !is_word_character(before))) return Span{SpanKind::boundary, {text[0]}};
  if (text.starts_with("&nbsp;")) return Span{SpanKind::point, "&nbsp;"};
  if (const std::size_t size = literal_size(text, before))
    return Span{SpanKind::literal, std::string(text.substr(0, size))};
  if (text[0] == '\\' && is_one_of(U"nrt", first_code(text.substr(1))))
    return Span{SpanKind::boundary, std::string(text.substr(0, 2))};
  if (text[0] != '<' || text.size() == 1) return markdown_at(text, before);
  const std::size_t inner = text[1] == '/' ? 0 : literal_size(text.substr(1), '<');
  if (inner > 0 && text.substr(1 + inner).starts_with('>') && through(text, 1, ">").find_first_of("@/") != text.npos)
    return Span{SpanKind::literal, std::string(text.substr(0, inner + 2))};
  return tag_at(text);
}

/// `<Enter>` or `<file>` is a word, unless the line closes it or HTML has it.
void unclosed_tags_to_literals(MarkedText& marked) {
  std::set<std::string> closed;
  for (const Span& span : marked.spans)
    if (span.kind == SpanKind::close) closed.insert(span.name);
  std::string text;
  auto span = marked.spans.begin();
  for (std::string_view rest = marked.text; !rest.empty();) {
    const Character next = take_character(rest);
    if (next.code == marker_of(SpanKind::open) && span->text.starts_with('<') && !closed.contains(span->name) &&
        span->text.find('=') == std::string::npos && has_letter(span->name) &&
        !is_listed(" a b i u s em strong span small big sub sup mark font q cite del ins code pre ", span->name))
      span->kind = SpanKind::literal;
    is_marker(next.code) ? append_utf8(text, marker_of(span++->kind)) : void(text += next.bytes);
  }
  marked.text = std::move(text);
}

/// Whether Moses has tokenized the line, which sets punctuation apart and writes some of it as entities.
bool is_tokenized(std::string_view line) {
  line = trim(line);
  return line.ends_with(" .") || line.ends_with(" !") || line.ends_with(" ?") || line.find(" &apos;") != line.npos ||
         line.find(" &quot; ") != line.npos || line.starts_with("&quot; ");
}

/// A model that learned from tokenized text reads these as words.
bool starts_with_escape(std::string_view text) {
  constexpr std::array escapes{"&apos;", "&quot;", "&amp;", "&lt;", "&gt;", "&#91;", "&#93;", "&#124;"};
  return std::ranges::any_of(escapes, [&](const char* escape) { return text.starts_with(escape); });
}

}  // namespace

void MarkedText::add(Span span) {
  append_utf8(text, marker_of(span.kind));
  spans.push_back(std::move(span));
}

MarkedView MarkedView::take(std::size_t bytes) {
  const MarkedView start{text.substr(0, bytes), spans.first(count_markers(text.substr(0, bytes)))};
  *this = {text.substr(start.text.size()), spans.subspan(start.spans.size())};
  return start;
}

std::string MarkedView::unmarked() const {
  std::string result;
  auto span = spans.begin();
  for (std::string_view rest = text; !rest.empty();) {
    const Character next = take_character(rest);
    result += is_marker(next.code) ? std::string_view((span++)->text) : next.bytes;
  }
  return result;
}

std::size_t count_markers(std::string_view text) {
  std::size_t count = 0;
  while (!text.empty()) count += is_marker(take_character(text).code) ? 1 : 0;
  return count;
}

MarkedText mark_spans(std::string_view line) {
  MarkedText marked;
  const bool has_escapes = is_tokenized(line);
  std::size_t word = 0;  // the bytes of the word that `marked.text` ends in
  for (std::string_view rest = line; !rest.empty();) {
    const bool at_boundary = last_code(marked.text) == marker_of(SpanKind::boundary);
    std::optional<Span> span = span_at(rest, at_boundary ? ' ' : last_code(line.substr(0, offset_in(line, rest))));
    if (!span || span->text.empty() || (starts_with_escape(rest) && has_escapes)) {
      const std::string_view letters =
          take_while(rest, [](char32_t code) { return is_word_character(code) && category_of(code) != "No"; });
      marked.text += letters.empty() ? take_character(rest).bytes : letters;
      word = letters.size();
      continue;
    }
    rest.remove_prefix(span->text.size());
    if (span->kind == SpanKind::literal) {
      // Letters and other literals that touch it go with it, as in "%dpx".
      span->text.insert(0, marked.text, marked.text.size() - word).append(take_while(rest, is_word_character));
      marked.text.resize(marked.text.size() - word);
    }
    word = 0;
    if (span->kind == SpanKind::literal && last_code(marked.text) == marker_of(SpanKind::literal)) {
      marked.spans.back().text += span->text;
    } else {
      marked.add(std::move(*span));
    }
  }
  unclosed_tags_to_literals(marked);
  return marked;
}

}  // namespace heed::document
