// Texts as vectors.
#pragma once

#include <heed/language_model.hpp>

#include "inference/loaded_model.hpp"

namespace heed::inference {

/// Encodes texts as sentence-transformers does: after a prompt, and cut to the model's length.
class EmbeddingInput {
 public:
  /// Throws Error if the settings have a fault. The tokenizer must outlive this.
  EmbeddingInput(const PipelineTokenizer& tokenizer, const EmbeddingSettings& settings, int context,
                 const EmbedOptions& options);

  struct Encoded {
    Tokens tokens;
    bool truncated = false;
  };
  Encoded operator()(std::string_view text) const;

  /// How many tokens the pooling leaves out.
  int skipped = 0;

 private:
  const PipelineTokenizer& tokenizer_;
  std::string prompt_;
  int length_;
  bool lower_case_;
};

std::vector<TextEmbedding> embed(const ConditionedModel& model, std::span<const std::string> texts,
                                 const EmbedOptions& options, const OnProgress& on_progress = {});

double cosine(const TextEmbedding& a, const TextEmbedding& b);

}  // namespace heed::inference
