// A line, taken apart into the sentences to translate and the text to copy.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "document/spans.hpp"

namespace heed::document {

using TextTest = std::function<bool(std::string_view)>;

struct Sentence {
  /// Copied before it: an indent, a bullet, whitespace, or text with no word that the model knows.
  std::string lead;
  /// What the model lacks has become spans, too.
  MarkedText marked;
  /// It was in capitals, and is now in ordinary case.
  bool capitals = false;
};

struct Paragraph {
  std::vector<Sentence> sentences;
  /// Copied after the last.
  std::string tail;
  /// Whether a sentence was too long for the model, and so stands here in pieces.
  bool has_cut_sentence = false;
};

/// `knows` tells whether the model can read a text without an unknown token, and `fits` whether it is short enough.
Paragraph parse_paragraph(std::string_view line, const TextTest& knows, const TextTest& fits);

}  // namespace heed::document
