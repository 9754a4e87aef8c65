// Lines as paragraphs: each sentence is translated by itself, and all that is not prose is kept.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "inference/search_job.hpp"

namespace heed::document {

std::vector<Translation> translate_document(const SearchJob& job, std::span<const std::string> lines);

}  // namespace heed::document
