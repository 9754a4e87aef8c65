// Runs a template's tree.
#include <fmt/core.h>

#include <map>
#include <span>
#include <utility>

#include <heed/error.hpp>

#include "tokenize/chat/jinja.hpp"

namespace heed::jinja {
namespace {

class Renderer {
 public:
  explicit Renderer(const Members& variables) : scopes_{variables} {}

  std::string run(const Node& root) {
    try {
      return capture(root).text();
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", line_, error.what()));
    }
  }

 private:
  using Type = Node::Kind;

  void charge(std::size_t work) {
    work_ += work;
    if (work_ > max_work) throw Error("it takes more steps than heed allows a template");
  }

  Value charged(Value value) {
    charge(value.weight());
    return value;
  }

  Value evaluate(const Node& node) {
    if (++depth_ > 2 * max_depth) throw Error("its macros call one another too deeply");
    charge(item_bytes + node.name.size());
    line_ = node.line;
    Value value;
    if (node.kind >= Type::block) {
      execute(node);
    } else {
      value = compute(node);
    }
    --depth_;
    return value;
  }

  Value variable(const std::string& name) {
    for (std::size_t i = scopes_.size(); i > 0; i = i - 1 == first_visible_ && i > 1 ? 1 : i - 1) {
      charge(scopes_[i - 1].size());
      if (const Value* found = find(scopes_[i - 1], name)) return *found;
    }
    // Templates ask whether a function is defined.
    return is_function(name) || macros_.contains(name) ? Value::dict({}, Value::Kind::name_space) : Value();
  }

  Arguments arguments(std::span<const Node> nodes) {
    Arguments result;
    for (const Node& node : nodes)
      node.kind == Type::keyword ? set(result.named, node.name, charged(evaluate(node.children[0])))
                                 : result.positional.push_back(charged(evaluate(node)));
    return result;
  }

  /// A string can be taken apart into characters, each of which is then an item.
  Value sequence(const Node& node) {
    Value value = evaluate(node);
    if (value.is(Value::Kind::string)) charge(value.weight() * item_bytes);
    return value;
  }

  Value compute(const Node& node) {
    const std::span<const Node> parts = node.children;
    switch (node.kind) {
      case Type::literal:
        return node.value;
      case Type::variable:
        return variable(node.name);
      case Type::list:
        return Value::list(arguments(parts).positional);
      case Type::dict: {
        const List flat = arguments(parts).positional;
        Members members;
        for (std::size_t i = 0; i < flat.size(); i += 2) set(members, flat[i].text(), flat[i + 1]);
        return Value::dict(std::move(members));
      }
      case Type::item: {
        const Value whole = sequence(parts[0]);
        return whole.at(charged(evaluate(parts[1])));
      }
      case Type::slice: {
        const Value whole = sequence(parts[0]);
        if (whole.is(Value::Kind::list)) charge(whole.items().size() * item_bytes);
        const List bounds = arguments(parts.subspan(1)).positional;
        return slice(whole, bounds[0], bounds[1], bounds[2]);
      }
      case Type::binary: {
        const Value left = evaluate(parts[0]);
        if (node.name == "and" || node.name == "or")
          return left.is_true() == (node.name == "and") ? evaluate(parts[1]) : left;
        charge(left.weight());
        return charged(apply_operator(node.name, left, charged(evaluate(parts[1]))));
      }
      case Type::negation:
        return Value::boolean(!evaluate(parts[0]).is_true());
      case Type::choice: {
        std::size_t i = 0;
        while (i + 1 < parts.size() && !evaluate(parts[i]).is_true()) i += 2;
        return evaluate(parts[std::min(i + 1, parts.size() - 1)]);
      }
      case Type::function: {
        const Arguments given = arguments(parts);
        const auto macro = macros_.find(node.name);
        return charged(macro != macros_.end() ? call(*macro->second, given) : call_function(node.name, given));
      }
      case Type::capture:
        return capture(parts[0]);
      default:
        return apply(node);
    }
  }

  /// A method, a filter or a test.
  Value apply(const Node& node) {
    const bool takes_apart = node.name == "join" || node.name == "first" || node.name == "last" || node.name == "map" ||
                             (node.name.ends_with("find") && node.children.size() > 2) ||
                             node.name.starts_with("select") || node.name.starts_with("reject");
    const Value value = takes_apart ? sequence(node.children[0]) : evaluate(node.children[0]);
    const Arguments given = arguments(std::span(node.children).subspan(1));
    if (node.kind == Type::test) return Value::boolean(apply_test(node.name, value, given));
    if (node.name != "length" || !value.is(Value::Kind::list)) charge(value.weight());
    return charged(node.kind == Type::method ? call_method(node.name, value, given)
                                             : apply_filter(node.name, value, given));
  }

  Value capture(const Node& block) {
    std::string outer = std::exchange(output_, {});
    const int loops = std::exchange(loops_, 0);
    evaluate(block);
    loops_ = loops;
    return Value::string(std::exchange(output_, std::move(outer)));
  }

  Value call(const Node& macro, const Arguments& given) {
    const auto parameters = std::span(macro.children).first(macro.children.size() - 1);
    std::vector<std::string_view> names;
    for (const Node& parameter : parameters) names.push_back(parameter.name);
    charge(names.size() * (given.named.size() + item_bytes));
    const List values = given.bind(names);
    const std::size_t outer = std::exchange(first_visible_, scopes_.size());
    scopes_.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) {
      const bool is_given = i < given.positional.size() || find(given.named, names[i]) != nullptr;
      assign(parameters[i], is_given ? values[i] : evaluate(parameters[i].children[0]));
    }
    Value text = capture(macro.children.back());
    scopes_.pop_back();
    first_visible_ = outer;
    return text;
  }

  void assign(const Node& target, Value value) {
    charge(item_bytes + target.name.size());
    if (target.kind == Type::item) return evaluate(target.children[0]).assign(target.name, std::move(value));
    if (target.kind != Type::list) return set(scopes_.back(), target.name, std::move(value));
    if (value.items().size() != target.children.size()) throw Error("a list has another length than its names");
    for (std::size_t i = 0; i < target.children.size(); ++i) assign(target.children[i], value.items()[i]);
  }

  void execute(const Node& node) {
    const std::vector<Node>& parts = node.children;
    if (node.kind == Type::block) {
      for (std::size_t i = 0; i < parts.size() && exit_.empty(); ++i) evaluate(parts[i]);
    } else if (node.kind == Type::print) {
      const std::string text = charged(evaluate(parts[0])).printed();
      check_size((output_ += text).size());
    } else if (node.kind == Type::assign) {
      assign(parts[0], evaluate(parts[1]));
    } else if (node.kind == Type::loop) {
      loop(parts[0], sequence(parts[1]).elements(), parts[2], parts[3], parts[4]);
    } else if (node.kind == Type::macro) {
      if (scopes_.size() > 1) refuse("a macro inside a loop or a macro");
      macros_[node.name] = &node;
    } else {
      if (loops_ == 0) throw Error(fmt::format("'{}' stands outside a loop", node.name));
      exit_ = node.name;
    }
  }

  void loop(const Node& target, List items, const Node& condition, const Node& body, const Node& otherwise) {
    scopes_.emplace_back();
    std::erase_if(items, [&](const Value& item) {
      assign(target, item);
      return !evaluate(condition).is_true();
    });
    const std::int64_t size = std::ssize(items);
    ++loops_;
    for (std::int64_t i = 0; i < size && std::exchange(exit_, {}) != "break"; ++i) {
      charge(10 * item_bytes);
      scopes_.back() = {{"loop", Value::dict({{"index0", Value::integer(i)},
                                              {"index", Value::integer(i + 1)},
                                              {"first", Value::boolean(i == 0)},
                                              {"last", Value::boolean(i + 1 == size)},
                                              {"length", Value::integer(size)},
                                              {"revindex0", Value::integer(size - i - 1)},
                                              {"revindex", Value::integer(size - i)},
                                              {"previtem", i > 0 ? items[i - 1] : Value()},
                                              {"nextitem", i + 1 < size ? items[i + 1] : Value()}})}};
      assign(target, items[i]);
      evaluate(body);
    }
    --loops_;
    exit_ = {};
    scopes_.back().clear();
    if (items.empty()) evaluate(otherwise);
    scopes_.pop_back();
  }

  std::vector<Members> scopes_;
  /// A macro sees the scopes from its own on, and the outermost.
  std::size_t first_visible_ = 0;
  std::map<std::string, const Node*> macros_;
  std::string output_;
  std::string_view exit_;
  std::size_t work_ = 0;
  int depth_ = 0, loops_ = 0, line_ = 1;
};

}  // namespace

std::string render(const Node& root, const Members& variables) { return Renderer(variables).run(root); }

}  // namespace heed::jinja
