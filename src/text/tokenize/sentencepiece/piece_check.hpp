// SentencePiece trusts a model's file, so heed checks it first.
#pragma once

#include <string_view>

namespace heed {

/// Throws Error for a model that would make the library read outside its tables, or run out of stack or memory.
void check_piece_model(std::string_view model);

}  // namespace heed
