// Figures as vector graphics, for papers.
#pragma once

#include <string>
#include <string_view>

#include "inspect/render/figure.hpp"

namespace heed::inspect {

/// Figures one below the other on white. It uses only paths, rectangles and text, which every converter to PDF knows.
class SvgSheet {
 public:
  /// `description` is not drawn: it is for screen readers and for whoever finds the file later.
  void add(const Figure& figure, std::string_view description);

  std::size_t bytes() const { return body_.size(); }
  std::string document() const;

 private:
  std::string body_;
  double width_ = 0;
  double height_ = 0;
};

}  // namespace heed::inspect
