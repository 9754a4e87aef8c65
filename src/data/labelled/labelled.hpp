// Texts with what a model should say of them: labels, a number, tagged spans, a text that belongs with each, or an
// answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/text_stream.hpp"

namespace heed {

/// In the order of the choices of `--task`.
enum class EncoderTask { classify, regress, tag, embed, answer };

/// In bytes of its text.
struct LabelledSpan {
  std::size_t begin = 0, end = 0;
  std::string label;

  auto operator<=>(const LabelledSpan&) const = default;
};

struct LabelledText {
  std::string place;  ///< as "tickets.csv:12"
  std::string text{};
  std::optional<std::string> pair{};
  std::vector<std::string> labels{};
  double number = 0;
  std::vector<LabelledSpan> spans{};  ///< in order, and none overlaps another
  /// Those that count as right for a question. The first stands in the passage, which is the pair, at this byte.
  std::vector<std::string> answers{};
  std::size_t answer_begin = 0;
};

/// What is left unset follows from the data.
struct LabelRequest {
  std::string columns{};  ///< the value of `--columns`
  std::optional<EncoderTask> task{};
  std::optional<bool> has_several_labels{};
  /// The names to look for first: of one text or a pair, and of the labels.
  std::vector<std::string> text_columns{}, label_columns{};
};

struct LabelledTexts {
  EncoderTask task = EncoderTask::classify;
  bool has_several_labels = false;
  std::vector<std::string> text_columns{}, label_columns{};
  std::string fields{};  ///< the chosen columns, for people
  std::vector<LabelledText> texts{};
  std::size_t incomplete = 0;  ///< rows that were left out for lacking a text or a label

  /// Reads other files as these were read.
  LabelRequest request_like(const std::string& columns) const {
    return {columns, task, has_several_labels, text_columns, label_columns};
  }
};

/// From tables, JSON and CoNLL files. Throws Error, with the file, the line and the cause.
LabelledTexts read_labelled(const std::vector<std::string>& paths, LabelRequest request, const ReadOptions& options);

/// Whether it is a CoNLL file, or has a column that is named as labels are.
bool seems_labelled(const std::string& path, const ReadOptions& options);

/// JSON Lines that `read_labelled` reads back as the same texts.
std::string labelled_json_lines(const LabelledTexts& kind, const std::vector<LabelledText>& texts);

/// Labels that give the same key are one: "Spam" and "spam ", or "1" and "1.0".
std::string label_key(std::string_view label);

}  // namespace heed
