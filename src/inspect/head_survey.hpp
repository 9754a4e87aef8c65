// What each head tends to do over a corpus.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "inspect/alignment.hpp"

namespace heed {

/// Where a head may look. For the decoder, `self` is the step's own input.
enum class Habit {
  previous,
  self,
  next,
  start,
  end,
  prefix,
  aligned,        ///< the source word aligned with the word being predicted
  aligned_input,  ///< the source word aligned with the decoder's input, one step back
};

/// By `Habit`, as JSON spells them.
inline constexpr std::array<std::string_view, 8> habit_names{"previous", "self",   "next",    "start",
                                                             "end",      "prefix", "aligned", "aligned_input"};

struct HeadProfile {
  HeadId id;
  /// The mean over all queries, in bits.
  double entropy = 0;
  /// The same for a head that spreads its weight evenly.
  double even_entropy = 0;
  /// By `Habit`: the mean weight there, over the queries that have such a key. Empty if none has.
  std::array<std::optional<double>, habit_names.size()> shares{};
  /// The rise in loss when the head is switched off, in nats for each target token.
  std::optional<double> loss_rise{};
};

/// The habit with the largest share if that is at least 0.4; otherwise "broad" for an entropy of at least three
/// quarters of the even one, and "mixed" for the rest.
std::string_view role_of(const HeadProfile& profile);

/// Sums up the raw weights of sentence pairs.
class HeadSurvey {
 public:
  /// `maps` must hold norms, from which the words are aligned. Every call must come from the same model.
  void add(const AttentionMaps& maps);

  /// Encoder, decoder, then cross-attention; in each by layer, then by head.
  std::vector<HeadProfile> profiles() const;

 private:
  struct Mean {
    double sum = 0;
    std::size_t count = 0;

    void add(double value) { sum += value, ++count; }
    std::optional<double> value() const {
      return count == 0 ? std::nullopt : std::optional(sum / static_cast<double>(count));
    }
  };
  using Shares = std::array<Mean, habit_names.size()>;
  struct Tally {
    HeadId id;
    Mean entropy{};
    Mean even_entropy{};
    /// Cross-attention keeps a set for each aligner, since the corpus decides among them only at its end.
    std::vector<Shares> shares{};
  };

  static void add_head(Tally& tally, const AttentionMaps& maps, const PairLinks& links);

  std::vector<Tally> tallies_;
  std::vector<PairLinks> sample_;
};

}  // namespace heed
