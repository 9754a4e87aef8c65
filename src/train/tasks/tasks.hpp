// Which task a run has.
#pragma once

#include "store/model_folder.hpp"
#include "train/tasks/encoder/task.hpp"
#include "train/tasks/language/task.hpp"
#include "train/tasks/translation/task.hpp"

namespace heed {

/// `--text` and `--source` say what is to be trained. `--data` suits whichever model `--init` names.
inline Family family_to_train(const RunContext& run) {
  if (run.given.has("text")) return Family::decoder;
  return run.given.has("init") && run.given.has("data") ? model_family(run.starting_name()) : Family::encoder_decoder;
}

inline constexpr TaskKind every_task{
    [](const RunContext& run) {
      constexpr std::array tasks{make_translation_task, make_language_task, make_encoder_task};
      return tasks.at(static_cast<std::size_t>(family_to_train(run)))(run);
    },
    [](const ObjectiveContext& context) {
      constexpr std::array objectives{make_translation_objective, make_language_objective, make_encoder_objective};
      return objectives.at(static_cast<std::size_t>(context.config.family))(context);
    }};

}  // namespace heed
