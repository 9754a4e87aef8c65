// The words of a template.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed::jinja {

struct Lexeme {
  /// A symbol is a name, an operator or a delimiter: `{{`, `}}`, `{%` or `%}`.
  enum class Kind { text, string, number, symbol, end };
  Kind kind;
  std::string text;
  int line;
};

/// Without comments, and without the whitespace that `-`, `trim_blocks` and `lstrip_blocks` remove.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace heed::jinja
