// XML as a stream, through expat. No DTD or outside entity is ever loaded.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/formats/lookahead.hpp"

namespace heed {

/// The name of the first element, if `head` starts with markup.
std::string_view xml_root(std::string_view head);

struct XmlAttributes {
  const char** names_and_values;

  /// Empty if there is none.
  std::string_view operator[](std::string_view name) const;
};

/// A format overrides the three events. Names come without their namespace prefixes.
class XmlReader {
 public:
  explicit XmlReader(Place place) : place_(std::move(place)) {}
  virtual ~XmlReader() = default;

  /// `read` appends the next bytes, and is false at the end. Without an `encoding`, they declare their own.
  void parse(const std::function<bool(std::string&)>& read, const char* encoding = nullptr);
  void parse(TextStream& text);

 protected:
  virtual void open(std::string_view name, XmlAttributes attributes) = 0;
  virtual void close(std::string_view /*name*/) {}
  virtual void text(std::string_view /*characters*/) {}

  /// In `open` and `close`, the element around that one; in `text`, the one around the text.
  std::string_view parent() const { return open_.empty() ? std::string_view() : open_.back(); }
  /// How many elements are open, counted in the same way.
  std::size_t depth() const { return open_.size(); }
  std::size_t line() const;
  const Place& place() const { return place_; }
  [[noreturn]] void refuse(std::string_view cause) const { place_.refuse(line(), cause); }
  /// Appends, within the limit of a line.
  void append(std::string& to, std::string_view characters) const;

 private:
  struct Parser;
  Place place_;
  Parser* parser_ = nullptr;
  std::vector<std::string> open_;
};

}  // namespace heed
