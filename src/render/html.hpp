// One self-contained page for exploring the attention of several sentences.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "render/figure.hpp"
#include "render/predictions.hpp"

namespace heed::inspect {

/// What a page may show beside the maps.
struct PageExtras {
  /// The link to search for when it opens.
  std::optional<HeadRanking> ranking{};
  Predictions predictions{};
  Predicted predicted = Predicted::next_token;
};

/// The page holds the raw weights of every layer and head of the kinds it is given, and the norms if the maps have
/// them. It weighs and groups them itself. Its own sources are in the folder `page`.
class HtmlPage {
 public:
  /// What is not set is left to the reader's system.
  explicit HtmlPage(bool lines = false, std::optional<bool> dark = {}) : lines_(lines), dark_(dark) {}

  /// Its switches start as `options` say, and each kind opens at the map that `opening` resolves to.
  void add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
           const HeadSelection& opening, const PageExtras& extras = {});

  /// Markup with a graph, whose heads open their maps.
  void set_circuit(std::string markup) { circuit_ = std::move(markup); }

  std::size_t bytes() const { return data_.size(); }
  std::string document() const;

 private:
  bool lines_;
  std::optional<bool> dark_;
  std::string data_, circuit_;
};

}  // namespace heed::inspect
