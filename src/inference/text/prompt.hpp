// A text as a model of any family reads it, and what the model attends to and predicts there.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "inference/input.hpp"
#include "inference/loaded_model.hpp"

namespace heed::inference {

struct Prompt {
  /// The texts and their tokens. A translation ends with a token that is yet to be predicted.
  AttentionMaps described{};
  Tokens tokens{}, types{}, target{};
  /// Of a classifier or a tagger.
  Encoding encoding{};
  std::size_t pair_begin = 0;  ///< in `described.source_text`

  Input input() const { return {tokens, types, target}; }
};

/// For a model of one stack, with the tokenizer's special tokens. An empty text is the start token.
Encoding encode(const LoadedModel& model, const TextOrPair& input);

/// Throws PairTooLong, for the pair of this number, if a text, which is called `side`, has more than `most` tokens.
/// The first form spares tokenizing megabytes, and refuses only a text whose start is far too long already.
void refuse_huge(std::string_view text, const PipelineTokenizer& tokenizer, std::string_view side, std::size_t most,
                 std::size_t pair = 0);
void require_short(const Tokens& tokens, std::string_view side, std::size_t most, std::size_t pair = 0);

/// The second text is an encoder's pair, or the start of a translation or of a reply. Throws TextTooLong for more than
/// `most` tokens.
Prompt read_prompt(const ConditionedModel& model, const TextOrPair& input, int most);

/// For a model that chats: the log probability of the reply, or without one that of the user's message.
TextScore score_turn(const ConditionedModel& model, const TextOrPair& input);

/// As `read_prompt` for `predict`, which has a classifier or a tagger read a text of any length.
Prompt read_to_predict(const ConditionedModel& model, const TextOrPair& input);

/// In the stack that has the output layer: the last position, each mask, the first for the text's class, or each
/// token's. There are none for an encoder without a head, or a text without a mask.
std::vector<int> predicted_positions(const LoadedModel& model, const Prompt& prompt);
/// The same, but throws UsageError in those two cases.
std::vector<int> required_positions(const LoadedModel& model, const Prompt& prompt);

/// A class's name, or a token's text.
std::string text_of(const LoadedModel& model, Token id);

/// The prompt's tokens, and an empty prediction for each of its `required_positions`.
Predictions blank_predictions(const LoadedModel& model, const Prompt& prompt);
/// Gives the predicted tokens their text.
void name_tokens(const LoadedModel& model, Predictions& predictions);
std::vector<Predictions> predict(const ConditionedModel& model, std::span<const Prompt> prompts, int top);

/// An encoder-decoder that is given no second text makes its own translation, by `options.search`.
Prompt read_or_translate(const ConditionedModel& model, const TextOrPair& input, const SearchOptions& options);
/// Of the prompt that `read_or_translate` gives.
AttentionMaps attention(const ConditionedModel& model, const TextOrPair& input, const AttendOptions& options);

}  // namespace heed::inference
