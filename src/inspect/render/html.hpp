// One self-contained page for exploring the attention of several sentences.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "inspect/render/figure.hpp"

namespace heed::inspect {

/// The page holds every layer and head of the kinds it is given. Its own sources are in the folder `page`.
class HtmlPage {
 public:
  /// Each kind opens at the map that `opening` resolves to.
  void add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
           const HeadSelection& opening);

  std::size_t bytes() const { return data_.size(); }
  std::string document() const;

 private:
  std::string data_;
};

}  // namespace heed::inspect
