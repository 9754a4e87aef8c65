#include "store/formats/pickle.hpp"

#include <fmt/core.h>

#include <map>

namespace heed {
namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

/// A tensor takes about 35.
constexpr int instruction_limit = 1'000'000;

[[noreturn]] void malformed() { throw Error("the file is damaged, or is not a PyTorch state dictionary"); }

/// The stack machine that Python's `pickletools` module documents; the comments give its names for the instructions.
class Unpickler {
 public:
  Unpickler(ByteReader& reader, std::deque<PickleValue>& values) : reader_(reader), values_(values) {}

  const PickleValue* run() {
    for (int count = 0; count < instruction_limit; ++count) {
      const auto code = reader_.number<std::uint8_t>();
      if (code == '.') return &top();  // STOP
      if (!push_literal(code) && !build(code) && !keep_house(code)) {
        throw Error(fmt::format("the pickle has instruction 0x{:02x}, which no file of plain tensors has", code));
      }
    }
    throw Error(fmt::format("the pickle has more than {} instructions", instruction_limit));
  }

 private:
  // clang-format off
  bool push_literal(int code) {
    switch (code) {
      case 'N': push(Kind::other); break;                                  // NONE
      case 'G': reader_.take(8); push(Kind::other); break;                 // BINFLOAT
      case 0x88: push(Kind::integer).integer = 1; break;                   // NEWTRUE
      case 0x89: push(Kind::integer); break;                               // NEWFALSE
      case 'K': push(Kind::integer).integer = byte(); break;               // BININT1
      case 'M': push(Kind::integer).integer = reader_.number<std::uint16_t>(); break;  // BININT2
      case 'J': push(Kind::integer).integer = reader_.number<std::int32_t>(); break;   // BININT
      case 0x8a: push_long(reader_.take(byte())); break;                   // LONG1
      case 'U': case 0x8c: push(Kind::text).text = reader_.take(byte()); break;  // SHORT_BINSTRING, SHORT_BINUNICODE
      case 'T': case 'X': push(Kind::text).text = reader_.take(word()); break;   // BINSTRING, BINUNICODE
      case ')': case ']': push(Kind::sequence); break;                     // EMPTY_TUPLE, EMPTY_LIST
      case '}': push(Kind::mapping); break;                                // EMPTY_DICT
      default: return false;
    }
    return true;
  }

  bool build(int code) {
    switch (code) {
      case 't': push(Kind::sequence, pop_to_mark()); break;                // TUPLE
      case 0x85: case 0x86: case 0x87: push(Kind::sequence, pop(code - 0x84)); break;  // TUPLE1 to TUPLE3
      case 'a': extend(Kind::sequence, pop(1)); break;                     // APPEND
      case 'e': extend(Kind::sequence, pop_to_mark()); break;              // APPENDS
      case 's': extend(Kind::mapping, pop(2)); break;                      // SETITEM
      case 'u': extend(Kind::mapping, pop_to_mark()); break;               // SETITEMS
      case 'c': push_line(); push_line(); push(Kind::global, pop(2)); break;  // GLOBAL
      case 0x93: push(Kind::global, pop(2)); break;                        // STACK_GLOBAL
      case 'R': push_call(pop(2)); break;                                  // REDUCE
      case 'Q': push(Kind::persistent, pop(1)); break;                     // BINPERSID
      case 'b': pop(1); break;                                             // BUILD: attributes are of no interest
      default: return false;
    }
    return true;
  }

  bool keep_house(int code) {
    switch (code) {
      case 0x80: byte(); break;                                            // PROTO
      case 0x95: reader_.take(8); break;                                   // FRAME
      case '(': marks_.push_back(stack_.size()); break;                    // MARK
      case 'q': remember(byte()); break;                                   // BINPUT
      case 'r': remember(word()); break;                                   // LONG_BINPUT
      case 0x94: remember(memo_.size()); break;                            // MEMOIZE
      case 'h': recall(byte()); break;                                     // BINGET
      case 'j': recall(word()); break;                                     // LONG_BINGET
      default: return false;
    }
    return true;
  }
  // clang-format on

  std::uint8_t byte() { return reader_.number<std::uint8_t>(); }
  std::uint32_t word() { return reader_.number<std::uint32_t>(); }

  PickleValue& top() {
    if (stack_.empty()) malformed();
    return *stack_.back();
  }

  PickleValue& push(Kind kind, Items items = {}) {
    values_.push_back({kind, 0, {}, std::move(items)});
    return *stack_.emplace_back(&values_.back());
  }

  Items pop(std::size_t count) {
    if (count > stack_.size()) malformed();
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) malformed();
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void extend(Kind kind, const Items& items) {
    top().as(kind);
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void push_line() {
    push(Kind::text).text = reader_.take(reader_.rest().find('\n'));
    reader_.take(1);
  }

  /// Two's complement of any length. One that does not fit, like PyTorch's magic number, is no integer here.
  void push_long(std::string_view bytes) {
    std::int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    const bool fits = bytes.size() <= sizeof value;
    if (fits) std::memcpy(&value, bytes.data(), bytes.size());
    push(fits ? Kind::integer : Kind::other).integer = value;
  }

  /// A state dictionary is pickled as a call that makes an empty one, followed by its items.
  void push_call(Items items) {
    if (items.front()->name_in("collections") == "OrderedDict") {
      push(Kind::mapping);
    } else {
      push(Kind::call, std::move(items));
    }
  }

  void remember(std::size_t key) { memo_[key] = &top(); }

  void recall(std::size_t key) {
    if (!memo_.contains(key)) malformed();
    stack_.push_back(memo_[key]);
  }

  ByteReader& reader_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, PickleValue*> memo_;
};

}  // namespace

const PickleValue& PickleValue::as(Kind wanted) const {
  if (kind != wanted) malformed();
  return *this;
}

const PickleValue& PickleValue::operator[](std::size_t index) const {
  if (index >= items.size()) malformed();
  return *items[index];
}

std::string_view PickleValue::name_in(std::string_view module) const {
  return kind == Kind::global && items[0]->text == module ? items[1]->text : std::string_view();
}

Pickle::Pickle(ByteReader& reader) { root_ = Unpickler(reader, values_).run(); }

}  // namespace heed
