// The parts of a line that are not to be translated: tags, URLs, addresses, placeholders and code.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heed::document {

/// The value is the span's marker, one of the code points that Unicode sets aside for a program's own use.
enum class SpanKind : char32_t {
  literal = 0xFDD0,  ///< acts as a word: a URL or a placeholder
  open,              ///< `<b>`, or the `[` of a Markdown link
  close,
  point,     ///< stands between words: `<img/>` or an emoji
  boundary,  ///< no sentence runs across it: `<p>` or a tab
};

inline constexpr std::size_t marker_size = 3;
constexpr char32_t marker_of(SpanKind kind) { return static_cast<char32_t>(kind); }
constexpr bool is_marker(char32_t code) {
  return code >= marker_of(SpanKind::literal) && code <= marker_of(SpanKind::boundary);
}
constexpr bool is_tag_marker(char32_t code) {
  return code == marker_of(SpanKind::open) || code == marker_of(SpanKind::close);
}

struct Span {
  SpanKind kind;
  std::string text;
  /// The same for an opening and its closing.
  std::string name{};
};

/// Text with a marker in the stead of each span, and those spans in order.
struct MarkedText {
  std::string text;
  std::vector<Span> spans;

  void add(Span span);
};

/// A part of a MarkedText.
struct MarkedView {
  std::string_view text;
  std::span<const Span> spans;

  /// Removes so many bytes from the start, and returns them.
  MarkedView take(std::size_t bytes);
  /// With each span back in the stead of its marker.
  std::string unmarked() const;
};

std::size_t count_markers(std::string_view text);

/// The bytes of the placeholder or address that starts `text`, or 0. `before` is the character before it.
std::size_t literal_size(std::string_view text, char32_t before);

/// It takes time in step with the line, and the result unmarks to the very bytes of it.
MarkedText mark_spans(std::string_view line);

}  // namespace heed::document
