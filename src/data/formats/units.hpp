// What TMX, XLIFF and PO share: translation units, some of which are of no use, with languages and inline codes.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "data/formats/formats.hpp"
#include "data/formats/xml.hpp"

namespace heed {

/// With one space for each run of ASCII whitespace, and none at the ends.
std::string on_one_line(std::string_view text);

/// Hands over the units that can be used, and counts the others.
class UnitCounter {
 public:
  UnitCounter(Place place, const TakeRecord& take) : place_(std::move(place)), take_(take) {}

  /// A unit with a blank side counts as untranslated.
  void add(std::string_view source, std::string_view target, std::size_t line, bool had_codes = false);
  /// `reason` follows the count in a message, and must be a literal.
  void skip(std::string_view reason, std::size_t line);
  /// For the message if no unit is of use.
  void note_language(std::string_view tag);
  /// Warns of what was left out, or throws Error if everything was.
  void finish() const;

 protected:
  Place place_;

 private:
  const TakeRecord& take_;
  std::size_t taken_ = 0;
  std::map<std::string_view, std::size_t> skipped_;
  std::size_t first_skipped_ = 0;
  std::size_t with_codes_ = 0;
  std::size_t first_with_codes_ = 0;
  std::set<std::string> languages_;
};

/// Units that have a source and a target of their own, which the request may turn round.
class BilingualUnits : public UnitCounter {
 public:
  BilingualUnits(Place place, const ColumnRequest& request, const TakeRecord& take)
      : UnitCounter(std::move(place), take), request_(request) {}

  /// For the units from `line` on. A language that the file does not name is empty.
  void set_languages(std::string_view source, std::string_view target, std::size_t line);
  void add(std::string_view source, std::string_view target, std::size_t line, bool had_codes = false);

 private:
  const ColumnRequest& request_;
  std::optional<std::pair<std::string, std::string>> languages_;
  enum class Direction { forward, reversed, neither } direction_ = Direction::forward;
};

/// Gathers a segment of TMX or XLIFF, without its inline codes. One that stands for whitespace leaves a space.
class InlineText {
 public:
  // The events inside the segment. The first two give what to append to it.
  std::string open(std::string_view name, XmlAttributes attributes);
  std::string_view text(std::string_view characters);
  void close() { hidden_ -= hidden_ > 0 ? 1 : 0; }

  bool had_codes = false;

 private:
  std::size_t hidden_ = 0;  ///< how deep inside an element whose content is code
  std::string code_;        ///< the start of that content
};

}  // namespace heed
