// From lexemes to a tree, by recursive descent.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include <heed/error.hpp>

#include "support/printable.hpp"
#include "tokenize/chat/jinja.hpp"
#include "tokenize/chat/jinja_lexer.hpp"

namespace heed::jinja {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view source) : lexemes_(lex(source)) {}

  Node run() {
    try {
      return block({});
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", peek().line, error.what()));
    }
  }

 private:
  using Type = Node::Kind;
  using Symbols = std::initializer_list<std::string_view>;

  const Lexeme& peek(std::size_t ahead = 0) const { return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)]; }
  std::string take() { return lexemes_[next_++].text; }
  bool sees(Symbols symbols, std::size_t ahead = 0) const {
    return peek(ahead).kind == Lexeme::Kind::symbol && std::count(symbols.begin(), symbols.end(), peek(ahead).text) > 0;
  }
  bool sees_name() const {
    const auto first = static_cast<unsigned char>(peek().text[0]);
    return peek().kind == Lexeme::Kind::symbol && (std::isalpha(first) != 0 || first == '_');
  }
  bool accept(std::string_view symbol) { return sees({symbol}) && ++next_ > 0; }

  [[noreturn]] void expected(std::string_view what) const {
    if (peek().kind == Lexeme::Kind::end) throw Error(fmt::format("it ends without {}", what));
    throw Error(fmt::format("'{}' stands where heed needs {}", truncate_to_width(printable(peek().text), 40), what));
  }
  void expect(std::string_view symbol) {
    if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
  }
  std::string name() {
    if (!sees_name()) expected("a name");
    return take();
  }

  static void check_depth(int depth) {
    if (depth > max_depth) throw Error(fmt::format("it is nested more than {} deep", max_depth));
  }
  /// Each level of the source is a dozen calls here, so it counts four times.
  Node nested(Node (Parser::*rule)()) {
    check_depth(depth_ += 4);
    Node result = (this->*rule)();
    depth_ -= 4;
    return result;
  }
  static void add(Node& parent, Node child) {
    check_depth(parent.height = std::max(parent.height, child.height + 1));
    parent.children.push_back(std::move(child));
  }
  template <class... Children>
  Node node(Type kind, std::string text = {}, Children... children) const {
    Node result{kind, peek().line, std::move(text)};
    (add(result, std::move(children)), ...);
    return result;
  }
  Node literal(Value value) const { return {Type::literal, peek().line, {}, std::move(value)}; }

  /// Up to a tag with one of these names, which is then the next lexeme.
  Node block(Symbols ends) {
    Node result = node(Type::block);
    while (peek().kind != Lexeme::Kind::end) {
      if (peek().kind == Lexeme::Kind::text) {
        add(result, node(Type::print, {}, literal(Value::string(take()))));
      } else if (accept("{{")) {
        add(result, node(Type::print, {}, expression()));
        expect("}}");
      } else {
        expect("{%");
        if (sees(ends)) return result;
        add(result, nested(&Parser::statement));
        expect("%}");
      }
    }
    if (ends.size() > 0) expected(fmt::format("'{}'", *ends.begin()));
    return result;
  }

  Node body(Symbols ends) {
    expect("%}");
    return block(ends);
  }

  Node last_body(std::string_view end) {
    Node result = body({end});
    expect(end);
    return result;
  }

  Node statement() {
    if (accept("if")) return if_statement();
    if (accept("for")) return for_statement();
    if (accept("generation")) return last_body("endgeneration");
    if (sees({"break", "continue"})) return node(Type::loop_exit, take());
    if (accept("set")) {
      Node result = node(Type::assign, {}, target());
      add(result, accept("=") ? tuple() : node(Type::capture, {}, last_body("endset")));
      return result;
    }
    if (!accept("macro")) refuse("the tag", name());
    Node result = node(Type::macro, name());
    expect("(");
    separated(")", [&] {
      std::string parameter = name();
      add(result, node(Type::keyword, std::move(parameter), accept("=") ? expression() : literal({})));
    });
    add(result, last_body("endmacro"));
    return result;
  }

  Node if_statement() {
    Node result = node(Type::choice, {}, expression());
    add(result, body({"endif", "elif", "else"}));
    while (accept("elif")) {
      add(result, expression());
      add(result, body({"endif", "elif", "else"}));
    }
    add(result, accept("else") ? body({"endif"}) : node(Type::block));
    expect("endif");
    return result;
  }

  Node for_statement() {
    Node result = node(Type::loop, {}, target());
    expect("in");
    add(result, disjunction());
    add(result, accept("if") ? expression() : literal(Value::boolean(true)));
    add(result, body({"endfor", "else"}));
    add(result, accept("else") ? body({"endfor"}) : node(Type::block));
    expect("endfor");
    return result;
  }

  Node target() {
    Node first = node(Type::variable, name());
    if (accept(".")) return node(Type::item, name(), std::move(first));
    if (!sees({","})) return first;
    Node several = node(Type::list, {}, std::move(first));
    while (accept(",")) add(several, node(Type::variable, name()));
    return several;
  }

  template <class Read>
  void separated(std::string_view closer, const Read& read) {
    while (!accept(closer)) {
      read();
      if (!sees({closer})) expect(",");
    }
  }

  Node tuple() {
    Node first = expression();
    if (!sees({","})) return first;
    Node several = node(Type::list, {}, std::move(first));
    while (accept(",") && !sees({")", "%}"})) add(several, expression());
    return several;
  }

  Node expression() { return nested(&Parser::conditional); }

  Node conditional() {
    Node value = disjunction();
    if (!accept("if")) return value;
    Node condition = disjunction();
    return node(Type::choice, {}, std::move(condition), std::move(value), accept("else") ? expression() : literal({}));
  }

  Node chain(Symbols operators, Node (Parser::*operand)()) {
    Node left = (this->*operand)();
    while (sees(operators)) {
      left = node(Type::binary, take(), std::move(left));
      add(left, (this->*operand)());
    }
    return left;
  }
  Node disjunction() { return chain({"or"}, &Parser::conjunction); }
  Node conjunction() { return chain({"and"}, &Parser::negation); }
  Node negation() { return accept("not") ? node(Type::negation, {}, nested(&Parser::negation)) : comparison(); }
  Node sum() { return chain({"+", "-"}, &Parser::concatenation); }
  Node concatenation() { return chain({"~"}, &Parser::product); }
  Node product() { return chain({"*", "/", "//", "%", "**"}, &Parser::filtered); }

  Node comparison() {
    Node left = sum();
    const bool negated = sees({"in"}, 1) && accept("not");
    if (!sees({"==", "!=", "<", "<=", ">", ">=", "in"})) return left;
    left = node(Type::binary, take(), std::move(left));
    add(left, sum());
    if (!negated && sees({"==", "!=", "<", "<=", ">", ">="}) && left.children.back().height < 4) {
      // `a < b < c` is `a < b and b < c`. Only a shallow `b` is copied, or nesting could double the tree again and
      // again.
      Node second = node(Type::binary, take(), left.children.back());
      add(second, sum());
      left = node(Type::binary, "and", std::move(left), std::move(second));
    }
    if (sees({"==", "!=", "<", "<=", ">", ">=", "in"})) refuse("this chain of comparisons");
    return negated ? node(Type::negation, {}, std::move(left)) : std::move(left);
  }

  Node filtered() {
    Node value = signed_value();
    while (sees({"|", "is"})) {
      const bool is_test = take() == "is", negated = is_test && accept("not");
      value = node(is_test ? Type::test : Type::filter, name(), std::move(value));
      if (accept("(")) {
        arguments(value);
      } else if (is_test && (peek().kind != Lexeme::Kind::symbol || sees({"["}) ||
                             (sees_name() && !sees({"else", "or", "and", "if", "is"})))) {
        add(value, postfixed());
      }
      if (negated) value = node(Type::negation, {}, std::move(value));
    }
    return value;
  }

  Node signed_value() {
    if (!accept("-")) return postfixed();
    return node(Type::binary, "-", literal(Value::integer(0)), nested(&Parser::signed_value));
  }

  void arguments(Node& call) {
    separated(")", [&] {
      if (!sees({"="}, 1)) return add(call, expression());
      std::string keyword = name();
      expect("=");
      add(call, node(Type::keyword, std::move(keyword), expression()));
    });
  }

  Node postfixed() {
    Node value = primary();
    while (sees({".", "["})) {
      if (take() == "[") {
        value = subscript(std::move(value));
      } else if (peek().kind == Lexeme::Kind::number) {
        value = node(Type::item, {}, std::move(value), primary());
      } else if (std::string member = name(); accept("(")) {
        value = node(Type::method, std::move(member), std::move(value));
        arguments(value);
      } else {
        value = node(Type::item, {}, std::move(value), literal(Value::string(std::move(member))));
      }
    }
    return value;
  }

  Node subscript(Node value) {
    const auto bound = [&] { return sees({":", "]"}) ? literal(Value::none()) : expression(); };
    Node result = node(Type::item, {}, std::move(value), bound());
    if (accept(":")) {
      result.kind = Type::slice;
      add(result, bound());
      add(result, accept(":") ? bound() : literal(Value::none()));
    }
    expect("]");
    return result;
  }

  Node primary() {
    if (peek().kind == Lexeme::Kind::string) {
      std::string text;
      while (peek().kind == Lexeme::Kind::string) text += take();
      return literal(Value::string(std::move(text)));
    }
    if (peek().kind == Lexeme::Kind::number) {
      const std::string digits = take();
      if (digits.find_first_of(".eE") != std::string::npos) {
        double real = 0;
        const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), real);
        if (fault != std::errc() || *end != '\0') refuse("the number", digits);
        return literal(Value::real(real));
      }
      std::int32_t number = 0;
      const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
      if (fault != std::errc() || *end != '\0') refuse("the number", digits);
      return literal(Value::integer(number));
    }
    if (accept("(")) {
      Node inner = sees({")"}) ? node(Type::list) : tuple();
      expect(")");
      return inner;
    }
    if (sees({"[", "{"})) {
      Node result = node(take() == "[" ? Type::list : Type::dict);
      separated(result.kind == Type::list ? "]" : "}", [&] {
        add(result, expression());
        if (result.kind == Type::list) return;
        expect(":");
        add(result, expression());
      });
      return result;
    }
    if (accept("true") || accept("True")) return literal(Value::boolean(true));
    if (accept("false") || accept("False")) return literal(Value::boolean(false));
    if (accept("none") || accept("None")) return literal(Value::none());
    if (!sees_name()) expected("a value");
    Node result = node(Type::variable, take());
    if (accept("(")) {
      result.kind = Type::function;
      arguments(result);
    }
    return result;
  }

  std::vector<Lexeme> lexemes_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source) { return Parser(source).run(); }

}  // namespace heed::jinja
