#include "analysis/corpus_attention.hpp"

#include <algorithm>

#include "inference/text/prompt.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::inspect {

void for_each_attention(const ConditionedModel& model, std::span<const TextPair> pairs, const AttendOptions& options,
                        const CorpusListener& listener,
                        const std::function<void(const std::optional<AttentionMaps>&)>& take) {
  struct Outcome {
    std::optional<AttentionMaps> maps;
    std::string refusal;
  };
  // Enough to keep the workers busy, and few enough that their maps fit in memory.
  const std::size_t window = 4 * model->threads();
  for (std::size_t done = 0; done < pairs.size(); done += window) {
    listener.on_progress(done);
    std::vector<Outcome> outcomes(std::min(window, pairs.size() - done));
    model->parallel_for(outcomes.size(), [&](std::size_t i) {
      const TextPair& pair = pairs[done + i];
      if (is_blank(pair.source) || is_blank(pair.target)) return;
      try {
        outcomes[i].maps = inference::attention(model, {pair.source, pair.target}, options);
      } catch (const TextTooLong& error) {
        outcomes[i].refusal = error.what();
      }
    });
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (!outcomes[i].refusal.empty()) listener.on_skip(pairs[done + i], outcomes[i].refusal);
      take(outcomes[i].maps);
    }
  }
}

}  // namespace heed::inspect
