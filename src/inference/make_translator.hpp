// Handles on a model that is in memory, as the training loop needs for validation.
#pragma once

#include <heed/language_model.hpp>

#include "device/cpu/thread_pool.hpp"
#include "store/model_folder.hpp"

namespace heed {

/// The result works on `pool`, which must outlive it, and must not be called from that pool's workers. It may go on
/// reading `model`'s weights, so leave them unchanged while it lives. `options.threads` is not read.
Translator make_translator(const StoredModel& model, ThreadPool& pool, const LoadOptions& options = {});
TextModel make_text_model(const StoredModel& model, ThreadPool& pool, const LoadOptions& options = {});

}  // namespace heed
