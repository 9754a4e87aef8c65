// One self-contained page for exploring the attention of several sentences.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "inspect/figure.hpp"

namespace heed {

/// The page holds every layer and head of the kinds it is given. Its own sources are in the folder `page`.
class HtmlPage {
 public:
  /// Each kind opens at the map that `opening` settles on.
  void add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const Reading& reading,
           const Selection& opening);

  std::size_t bytes() const { return data_.size(); }
  std::string document() const;

 private:
  std::string data_;
};

}  // namespace heed
