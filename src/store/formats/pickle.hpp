// Python's pickle format read as data. Where Python would import a name or call it, this only notes the fact.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "store/formats/byte_reader.hpp"

namespace heed {

struct PickleValue {
  enum class Kind {
    other,       ///< None, or a float
    integer,     ///< booleans too
    text,        ///< in `text`
    sequence,    ///< a tuple or a list, in `items`
    mapping,     ///< `items` alternates keys and values
    global,      ///< `items` is a module and a name
    call,        ///< `items` is what would be called and the sequence of its arguments
    persistent,  ///< `items` is an identifier of something stored outside the pickle
  };

  Kind kind = Kind::other;
  std::int64_t integer = 0;
  std::string_view text;
  std::vector<const PickleValue*> items;

  /// Each throws Error if the value is of another kind or has too few items.
  const PickleValue& as(Kind wanted) const;
  const PickleValue& operator[](std::size_t index) const;

  /// The last part of the name of a global from `module`, or nothing for any other value.
  std::string_view name_in(std::string_view module) const;
};

/// Values point to each other, possibly in cycles, and into the bytes that were read.
class Pickle {
 public:
  /// Reads one pickle, of protocol 2 to 5, and leaves `reader` after it. Throws Error.
  explicit Pickle(ByteReader& reader);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
};

}  // namespace heed
