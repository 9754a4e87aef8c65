// Figures as vector graphics, for papers.
#pragma once

#include <string>
#include <string_view>

#include "render/figure.hpp"

namespace heed::inspect {

struct SvgStyle {
  bool dark = false;
  /// Lines from each query to its keys, in place of a heat map.
  bool lines = false;
};

/// Figures one below the other. It uses only shapes and text, which every converter to PDF knows.
class SvgSheet {
 public:
  explicit SvgSheet(const SvgStyle& style = {}) : style_(style) {}

  /// `description` is not drawn: it is for screen readers and for whoever finds the file later.
  void add(const Figure& figure, std::string_view description);
  /// Two in a row.
  void add(std::span<const Grid> grids);
  /// A text whose tokens lie on the colours of their scores.
  void add(std::span<const std::string> captions, std::span<const float> scores, std::string_view unit);
  void add_caption(std::span<const std::string> paragraphs);
  /// Any other elements, of this size.
  void append(std::string_view svg, double width, double height);

  bool is_dark() const { return style_.dark; }
  std::size_t bytes() const { return body_.size(); }
  std::string document() const;
  /// `svg`, or by way of librsvg `png` or `pdf`. Throws Error if that library is missing or fails.
  std::string file(std::string_view format) const;

 private:
  SvgStyle style_;
  std::string body_;
  double width_ = 0;
  double height_ = 0;
};

}  // namespace heed::inspect
