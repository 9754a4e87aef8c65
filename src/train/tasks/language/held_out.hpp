// Keeping the text that validates a model apart from the text that trains it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "train/tasks/language/spool.hpp"

namespace heed {

/// In a spool of documents, each starts with this byte, which UTF-8 lacks.
inline constexpr char document_mark = '\xFF';

/// The first part is what goes before any mark, and may be empty.
std::vector<std::string> split_at_marks(std::string_view text);

void for_each_whole_document(const Spool& documents, const std::function<void(std::string_view)>& visit);

/// Whether a document may be cut into blocks of lines.
enum class Cutting { allowed, never };

struct SplitText {
  std::unique_ptr<Spool> training;
  std::size_t documents = 0;  ///< in `training`
  std::vector<std::string> validation{};
  std::size_t repeated_bytes = 0;  ///< left out, since both parts would have had them
};

/// Moves about `bytes` of the training text to the validation text: documents, or blocks of long ones, at even
/// distances. The blocks of one document stay together. Their copies in other documents are left out, and count towards
/// `bytes`.
void hold_out_evenly(SplitText& text, std::size_t bytes, Cutting cutting);

/// The same with the end of the text, for runs whose checkpoints have the first rules.
void hold_out_end(SplitText& text, std::size_t bytes);

/// Leaves out each document or block of the validation text whose lines the training text has, nine tenths or more.
void remove_trained_text(SplitText& text, Cutting cutting);

}  // namespace heed
