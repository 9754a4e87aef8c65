#include "commands/corpus_attention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/cpu/thread_pool.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "support/words.hpp"

namespace heed::cli {

void for_each_attention(const Arguments& arguments, const Translator& translator, std::span<const TextPair> pairs,
                        const AttendOptions& options,
                        const std::function<void(const std::optional<AttentionMaps>&)>& take) {
  struct Outcome {
    std::optional<AttentionMaps> maps;
    std::string refusal;
  };
  const Conditions conditions = conditions_from(arguments, translator);
  ThreadPool pool(arguments.threads());
  Progress progress(progress_style(arguments));
  // Enough to keep the workers busy, and few enough that their maps fit in memory.
  const auto window = static_cast<std::size_t>(pool.size()) * 4;
  for (std::size_t done = 0; done < pairs.size(); done += window) {
    progress.update(static_cast<double>(done) / static_cast<double>(pairs.size()), fmt::format("{} pairs", done));
    std::vector<Outcome> outcomes(std::min(window, pairs.size() - done));
    pool.for_each(outcomes.size(), [&](std::size_t i) {
      const TextPair& pair = pairs[done + i];
      if (is_blank(pair.source) || is_blank(pair.target)) return;
      try {
        outcomes[i].maps = translator.attention(
            pair.source, {.target = pair.target, .norms = options.norms, .layers = options.layers}, conditions);
      } catch (const PairTooLong& error) {
        outcomes[i].refusal =
            fmt::format("{}, line {} is skipped: {}", source_file(arguments), pair.line, error.what());
      }
    });
    if (stdout_is_terminal()) progress.clear();
    for (const Outcome& outcome : outcomes) {
      if (!outcome.refusal.empty()) progress.print(warning_line(outcome.refusal));
      take(outcome.maps);
    }
  }
}

}  // namespace heed::cli
