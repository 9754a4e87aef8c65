// Which task a run has.
#pragma once

#include "train/tasks/language/task.hpp"
#include "train/tasks/translation/task.hpp"

namespace heed {

inline constexpr TaskKind every_task{
    [](const RunContext& run) { return (run.given.has("text") ? make_language_task : make_translation_task)(run); },
    [](const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
       nn::Parameters<float>& parameters, const ProcessGroup* group) {
      return (config.family == Family::decoder ? make_language_objective : make_translation_objective)(
          config, settings, runtime, parameters, group);
    }};

}  // namespace heed
