// Telling from its training pairs whether a model translates sentences.
#pragma once

#include <span>
#include <string>

#include "model/stored_model.hpp"

namespace heed::document {

/// They are translations if both sides are prose of several words, nearly all sources are single sentences, and longer
/// sources have longer targets. With no pair the purpose is unknown.
Purpose purpose_of(std::span<const std::string> sources, std::span<const std::string> targets);

}  // namespace heed::document
