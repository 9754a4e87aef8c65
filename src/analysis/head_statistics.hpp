// What each head tends to do over a corpus.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/alignment/by_attention.hpp"

namespace heed::inspect {

/// Where a head may look. For the decoder, `self` is the step's own input.
enum class HeadPattern {
  previous,
  self,
  next,
  start,
  end,
  prefix,
  aligned,        ///< the source word aligned with the word being predicted
  aligned_input,  ///< the source word aligned with the decoder's input, one step back
  induction,      ///< in tokens that repeat, the one after the query's earlier occurrence
  duplicate,      ///< that occurrence itself
};

/// By `HeadPattern`, as JSON spells them.
inline constexpr std::array<std::string_view, 10> pattern_names{
    "previous", "self", "next", "start", "end", "prefix", "aligned", "aligned_input", "induction", "duplicate"};

struct HeadProfile {
  HeadId id;
  /// The mean over all queries, in bits.
  double entropy = 0;
  /// The same for a head that spreads its weight evenly.
  double uniform_entropy = 0;
  /// By `HeadPattern`: the mean weight there, over the queries that have such a key. Empty if none has.
  std::array<std::optional<double>, pattern_names.size()> shares{};
  /// The rise in loss when the head is switched off, in nats for each target token.
  std::optional<double> loss_rise{};
};

struct HeadReport {
  std::size_t pairs = 0;
  /// Those that the loss is measured on.
  std::size_t target_tokens = 0;
  /// With every head on, in nats for each target token. An encoder has none.
  std::optional<double> loss{};
  /// Those of one kind stand together.
  std::vector<HeadProfile> heads{};
  /// That a model of one stack has read, in place of pairs.
  std::size_t tokens = 0;
};

/// The pattern with the largest share if that is at least 0.4, `induction` and `duplicate` first, as such heads
/// rest on the start until something repeats; otherwise "broad" for an entropy of at least three
/// quarters of the even one, and "mixed" for the rest.
std::string_view role_of(const HeadProfile& profile);

/// Sums up the raw weights of texts or sentence pairs.
class HeadStatistics {
 public:
  /// A pair's maps must hold norms, from which the words are aligned. Every call must come from the same model.
  void add(const AttentionMaps& maps);
  /// After `add`: a language model's maps of one token and then `period` tokens twice.
  void add_repeated(const AttentionMaps& maps, Index period);

  /// Encoder, decoder, then cross-attention; in each by layer, then by head.
  std::vector<HeadProfile> profiles() const;

 private:
  /// Of each head, over the queries of all pairs.
  struct RunningMean {
    std::optional<Tensor<double, Layer, Heads>> total;
    double queries = 0;

    void add(const Tensor<double, Layer, Heads>& sums, double count);
    std::optional<double> of(const HeadId& id) const;
  };
  struct Totals {
    RunningMean entropy;
    double uniform_entropy = 0;
    /// Cross-attention keeps a set for each aligner, since the corpus decides among them only at its end.
    std::vector<std::array<RunningMean, pattern_names.size()>> shares;
  };

  std::array<Totals, attention_kinds.size()> totals_;
  std::vector<PairLinks> sample_;
};

}  // namespace heed::inspect
