// The part of Jinja that chat templates use, with the settings of `transformers`. docs/tokenizers.md lists it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heed::jinja {

inline constexpr std::size_t max_source_bytes = 256 << 10;
/// Of any value, and of the output.
inline constexpr std::size_t max_bytes = 16 << 20;
/// Of expressions, statements, macro calls and values.
inline constexpr int max_depth = 200;
/// What an item of a list, or a step of the template, counts as beside a byte.
inline constexpr std::size_t item_bytes = 64;
inline constexpr std::size_t max_work = std::size_t{1} << 28;

class Value;
using List = std::vector<Value>;
using Members = std::vector<std::pair<std::string, Value>>;

/// Cheap to copy. Only a namespace can change, and no value can hold one, so there are no cycles.
class Value {
 public:
  /// A generator is a list that is true even when empty, and has no length.
  enum class Kind { undefined, none, boolean, integer, string, list, generator, dict, name_space, real };

  Value() = default;
  static Value none() { return Value(Kind::none); }
  static Value boolean(bool truth) { return Value(Kind::boolean, truth); }
  /// Throws Error beyond 32 bits, so that no sum or product overflows.
  static Value integer(std::int64_t number);
  /// Throws Error unless it is finite.
  static Value real(double number);
  static Value string(std::string text);
  static Value list(List items, Kind kind = Kind::list);
  static Value dict(Members members, Kind kind = Kind::dict);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_number() const { return is(Kind::integer) || is(Kind::boolean) || is(Kind::real); }
  bool is_true() const;
  /// Its bytes if nothing were shared, which bound the time of any operation on it.
  std::size_t weight() const { return weight_; }

  // These throw Error for a value of another kind.
  std::int64_t number() const;
  /// Of any number.
  double real() const;
  const std::string& text() const;
  const List& items() const;
  const Members& members() const;
  void assign(const std::string& name, Value value) const;

  std::string printed() const;
  /// What a loop goes through.
  List elements() const;
  /// `value[key]`, which is undefined if it is not there.
  Value at(const Value& key) const;
  bool operator==(const Value& other) const;

 private:
  explicit Value(Kind kind, double number = 0) : kind_(kind), number_(number) {}
  void count_part(const Value& part, std::size_t key_bytes);
  [[noreturn]] void is_not(const char* wanted) const;

  Kind kind_ = Kind::undefined;
  int depth_ = 0;
  double number_ = 0;
  std::size_t weight_ = item_bytes;
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const List> items_;
  std::shared_ptr<Members> members_;
};

const Value* find(const Members& members, std::string_view name);
void set(Members& members, const std::string& name, Value value);
void check_size(std::size_t bytes);
/// Throws Error, saying that heed does not support `what`.
[[noreturn]] void refuse(std::string_view what, std::string_view name = {});

struct Arguments {
  List positional = {};
  Members named = {};

  /// Those with these names, in order, and undefined where not given. Throws Error if there are others.
  List bind(const std::vector<std::string_view>& names) const;
};

Value apply_operator(std::string_view name, const Value& left, const Value& right);
Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& value, const Arguments& arguments);
Value call_method(std::string_view name, const Value& value, const Arguments& arguments);
Value call_function(std::string_view name, const Arguments& arguments);
bool is_function(std::string_view name);
/// Python's `pattern % values` and `pattern.format(...)`.
Value percent_format(std::string_view pattern, const Arguments& values);
Value brace_format(std::string_view pattern, const Arguments& values);
Value slice(const Value& value, const Value& start, const Value& stop, const Value& step);
/// Without these characters, or else without whitespace, at the chosen ends.
std::string_view strip(std::string_view text, bool left, bool right, std::optional<std::string_view> characters = {});

struct Node {
  /// With the children of each.
  enum class Kind {
    literal,
    variable,
    list,
    dict,       ///< key, value, key, ...
    item,       ///< value, key
    slice,      ///< value, start, stop, step
    binary,     ///< left, right
    negation,   ///< operand
    choice,     ///< conditions, each with its branch, and the last branch; for statements too
    keyword,    ///< the argument's value
    function,   ///< arguments
    method,     ///< value, arguments
    filter,     ///< value, arguments
    test,       ///< value, arguments
    capture,    ///< a block, whose output is the value
    block,      ///< statements
    print,      ///< value
    assign,     ///< target, value
    loop,       ///< target, sequence, condition, body, else
    macro,      ///< a keyword for each parameter, body
    loop_exit,  ///< break or continue
  };
  Kind kind;
  int line = 0;
  std::string name = {};
  Value value = {};
  std::vector<Node> children = {};
  int height = 0;
};

/// Both throw Error, naming the line.
Node parse(std::string_view source);
std::string render(const Node& root, const Members& variables);

}  // namespace heed::jinja
