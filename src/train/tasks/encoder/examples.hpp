// Labelled texts as tokens and targets, and the order in which they train.
#pragma once

#include "data/labelled/labelled.hpp"
#include "device/cpu/thread_pool.hpp"
#include "metrics/classes.hpp"
#include "model/stored_model.hpp"
#include "train/objective.hpp"

namespace heed {

/// The three sequences of an example.
struct EncoderExample {
  Tokens tokens;
  /// The type of each token. For embeddings, the tokens of the text that belongs with the first.
  Tokens second;
  /// The ids of the labels; the bits of a float; each token's tag, or -1; the positions of an answer's ends; or how
  /// many tokens of each of two texts the pooling leaves out.
  Tokens targets;
};

class EncoderExamples {
 public:
  /// A number is trained on as its distance from the mean in deviations.
  EncoderExamples(const LabelledTexts& data, const StoredModel& model, int context, Moments numbers, ThreadPool& pool);

  std::int64_t rows() const { return std::ssize(rows_); }
  /// That the model reads in an epoch, and in the longest example.
  std::int64_t tokens() const { return tokens_; }
  int longest() const { return longest_; }
  /// How many texts are longer than the context.
  std::int64_t long_texts() const { return long_texts_; }

  /// Numbers the tokens anew, so that the examples need an embedding of just those that occur. Returns their old ids.
  Tokens keep_to_own_tokens(int vocabulary);

  /// Those from number `first` on, counted through all epochs. Each epoch has another order, and of a long text's
  /// windows another one.
  Examples take(std::int64_t first, std::int64_t count, std::uint64_t seed);

 private:
  bool has_two_texts_;
  std::vector<std::vector<EncoderExample>> rows_;  ///< the windows of each
  std::int64_t tokens_ = 0, long_texts_ = 0, epoch_ = -1;
  int longest_ = 0;
  std::vector<std::size_t> order_;
};

}  // namespace heed
