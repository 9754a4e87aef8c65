#include "tokenize/chat/jinja_lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/errors.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/chat/jinja.hpp"

namespace heed::jinja {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Lexeme> run() {
    try {
      while (!rest_.empty()) text_and_tag();
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", line_, error.what()));
    }
    add(Lexeme::Kind::end, "");
    return std::move(lexemes_);
  }

 private:
  void add(Lexeme::Kind kind, std::string_view text) { lexemes_.push_back({kind, std::string(text), line_}); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
    if (!taken.empty()) starts_line_ = taken.back() == '\n';
    return taken;
  }

  bool accept(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  void skip_spaces() {
    for (std::string_view next = rest_; !next.empty() && is_space(take_character(next).code);)
      take(rest_.size() - next.size());
  }

  /// Takes the text before `open`, and returns the opener of the tag there.
  std::string_view text_and_opener(std::size_t open) {
    const bool started_line = starts_line_;
    std::string_view text = take(open);
    const std::string_view opener = take(2);
    if (accept("-")) {
      text = strip(text, false, true);
    } else if (!accept("+") && !opener.empty() && opener != "{{") {
      const std::size_t line_start = text.rfind('\n') + 1;
      if ((line_start > 0 || started_line) && is_blank(text.substr(line_start))) text = text.substr(0, line_start);
    }
    if (!text.empty()) add(Lexeme::Kind::text, text);
    return opener;
  }

  void text_and_tag() {
    std::size_t open = rest_.find('{');
    while (open != rest_.npos && rest_.substr(open + 1, 1).find_first_of("{%#") != 0) open = rest_.find('{', open + 1);
    const std::string_view opener = text_and_opener(open);
    if (opener == "{#") {
      const std::size_t close = rest_.find("#}");
      if (close == rest_.npos) throw Error("a comment does not end");
      take(close > 0 && (rest_[close - 1] == '-' || rest_[close - 1] == '+') ? close - 1 : close);
      accept_closer("#}");
    } else if (opener == "{%" && accept_bare_tag("raw")) {
      raw_text();
    } else if (!opener.empty()) {
      add(Lexeme::Kind::symbol, opener);
      tag(opener == "{{" ? "}}" : "%}");
    }
  }

  /// Takes the name of a tag if nothing else stands in the tag.
  bool accept_bare_tag(std::string_view name) {
    const std::size_t length = bare_tag_length(rest_, name);
    take(length);
    return length > 0;
  }

  /// Up to the closer, or 0 if `inside` is not the inside of such a tag.
  static std::size_t bare_tag_length(std::string_view inside, std::string_view name) {
    const std::size_t start = inside.find_first_not_of(" \t\n");
    if (start == inside.npos || !inside.substr(start).starts_with(name)) return 0;
    const std::size_t end = std::min(inside.find_first_not_of(" \t\n", start + name.size()), inside.size());
    const std::string_view closer = inside.substr(end);
    return closer.starts_with("%}") || closer.starts_with("-%}") || closer.starts_with("+%}") ? end : 0;
  }

  /// From the closer of `raw` to the end of `endraw`. A line break after the first stays, as in jinja2.
  void raw_text() {
    if (!accept("%}")) accept_closer("%}");
    std::size_t open = rest_.find("{%");
    const auto closes = [&](std::string_view inside) {
      return bare_tag_length(inside.substr(inside.starts_with('-') || inside.starts_with('+') ? 1 : 0), "endraw") > 0;
    };
    while (open != rest_.npos && !closes(rest_.substr(open + 2))) open = rest_.find("{%", open + 1);
    if (open == rest_.npos) throw Error("'endraw' is missing");
    text_and_opener(open);
    accept_bare_tag("endraw");
    accept_closer("%}");
  }

  bool accept_closer(const std::string& closer) {
    if (accept("-" + closer)) {
      skip_spaces();
      return true;
    }
    if (closer != "}}" && accept("+" + closer)) return true;
    if (!accept(closer)) return false;
    if (closer != "}}") accept("\n");
    return true;
  }

  void tag(const std::string& closer) {
    int braces = 0;
    for (skip_spaces(); braces > 0 || !accept_closer(closer); skip_spaces()) {
      if (rest_.empty()) throw Error(fmt::format("'{}' is missing", closer));
      const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
      const auto end_of_word = [&](std::size_t from) -> std::size_t {
        return std::find_if_not(rest_.begin() + from, rest_.end(), is_in_word) - rest_.begin();
      };
      std::size_t word = end_of_word(0);
      if (rest_[0] == '"' || rest_[0] == '\'') {
        add(Lexeme::Kind::string, string_literal());
      } else if (word > 0) {
        const bool is_number = rest_[0] >= '0' && rest_[0] <= '9';
        const auto goes_on_with = [&](std::string_view signs) {
          return is_number && rest_.substr(word, 1).find_first_of(signs) == 0 &&
                 rest_.substr(word + 1, 1).find_first_of("0123456789") == 0;
        };
        if (goes_on_with(".")) word = end_of_word(word + 1);
        if (std::tolower(rest_[word - 1]) == 'e' && goes_on_with("+-")) word = end_of_word(word + 1);
        add(is_number ? Lexeme::Kind::number : Lexeme::Kind::symbol, take(word));
      } else {
        braces += rest_[0] == '{' ? 1 : rest_[0] == '}' ? -1 : 0;
        const std::string_view two = rest_.substr(0, 2);
        const bool is_pair = two == "==" || two == "!=" || two == "<=" || two == ">=" || two == "//" || two == "**";
        add(Lexeme::Kind::symbol, take(is_pair ? 2 : 1));
      }
    }
    add(Lexeme::Kind::symbol, closer);
  }

  std::string string_literal() {
    std::string text;
    for (const std::string_view quote = take(1); !accept(quote);) {
      if (rest_.empty()) throw Error("a string does not end");
      accept("\\") ? append_escape(text) : void(text += take(1));
    }
    return text;
  }

  void append_escape(std::string& text) {
    constexpr std::string_view letters = "ntrabfv\\'\"", meanings = "\n\t\r\a\b\f\v\\'\"";
    const std::string_view letter = take(1);
    if (letter.empty() || letter == "\n") return;
    if (const std::size_t known = letters.find(letter); known != letters.npos) return text.push_back(meanings[known]);
    if (letter == "N" || (letter[0] >= '0' && letter[0] <= '7') || (letter[0] & 0x80) != 0)
      refuse("the escape", "\\" + std::string(letter));
    const std::size_t size = letter == "x" ? 2 : letter == "u" ? 4 : letter == "U" ? 8 : 0;
    if (size == 0) return void(text += "\\" + std::string(letter));
    const std::string_view digits = take(size);
    std::uint32_t code = 0;
    if (digits.size() != size || std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end() ||
        code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
      refuse("the escape", fmt::format("\\{}{}", letter, digits));
    append_utf8(text, code);
  }

  std::string_view rest_;
  int line_ = 1;
  bool starts_line_ = true;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) {
  if (source.size() > max_source_bytes)
    throw Error(fmt::format("it has more than {} kB, which is the limit", max_source_bytes >> 10));
  require_utf8(source);
  std::string text = replace_all(replace_all(source, "\r\n", "\n"), "\r", "\n");
  if (text.ends_with('\n')) text.pop_back();
  return Lexer(text).run();
}

}  // namespace heed::jinja
