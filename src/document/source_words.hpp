// Which source words the parts of a translation come from.
#pragma once

#include <string>
#include <string_view>

#include "document/projection.hpp"
#include "inference/loaded_model.hpp"

namespace heed::document {

/// All of its members must outlive it.
struct SourceWords {
  const ConditionedModel& model;
  const std::string& prefix;
  std::string_view source;

  WordAlignment align(std::string_view translation) const;

  /// The text of a translation, in which an unknown token that stands as a word is the source word that it attends to.
  /// `is_whole` is cleared if one stands inside a word.
  std::string decode(const Tokens& translation, bool& is_whole) const;
};

}  // namespace heed::document
