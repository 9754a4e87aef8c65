// The resolved settings of an encoder's run, and their defaults.
#pragma once

#include "data/labelled/labelled.hpp"
#include "model/config.hpp"
#include "train/settings/loop_settings.hpp"

namespace heed {

struct EncoderWorkload {
  EncoderTask task = EncoderTask::classify;
  double rows = 0, tokens = 0;  ///< of training
  double validation_rows = 0;
  Pace pace{};
};

/// Throws UsageError if the choices do not suit an encoder, or contradict each other.
void check_encoder_choices(const Choices& given);

LoopSettings resolve_encoder_recipe(Resolver& resolve, const ModelConfig& config, const EncoderWorkload& work);

}  // namespace heed
