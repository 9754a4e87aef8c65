// Lines as paragraphs: each sentence is translated by itself, and all that is not prose is kept.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "inference/text/streaming.hpp"
#include "inference/text/translation_job.hpp"

namespace heed::document {

/// The lines are the call's sentences from number `first` on. With a streamer there is one, and it is shown as it
/// comes.
std::vector<Translation> translate_document(const inference::TranslationJob& job, std::span<const std::string> lines,
                                            std::size_t first, inference::TextStreamer* streamer);

}  // namespace heed::document
