#include "inference/text/prompt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "inference/passes.hpp"
#include "inference/text/classify.hpp"
#include "inference/text/translation_job.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"
#include "tokenize/chat/conversation.hpp"

namespace heed::inference {
namespace {

Prompt described_text(const LoadedModel& model, const TextOrPair& input, const Encoding& encoding) {
  Prompt prompt{.tokens = encoding.ids, .types = encoding.type_ids, .pair_begin = input.text.size() + 1};
  if (model.config.classes > 0) prompt.encoding = encoding;
  const std::string_view text = prompt.described.source_text = input.pair ? input.text + ' ' + *input.pair : input.text;
  const std::vector<std::string_view> words = split_words(text);
  for (std::size_t i = 0, word = 0; i < encoding.ids.size(); ++i) {
    AttendedToken& token = prompt.described.source.emplace_back();
    token = {model.tokenizer->token_text(encoding.ids[i]), -1, encoding.ids[i]};
    if (encoding.sequence_ids[i] < 0) continue;
    const std::size_t start = encoding.sequence_ids[i] == 1 ? prompt.pair_begin : 0;
    token.begin = start + encoding.offsets[i].first;
    token.end = start + encoding.offsets[i].second;
    // A token belongs to the word in which it ends.
    while (word + 1 < words.size() && static_cast<std::size_t>(words[word + 1].data() - text.data()) < token.end)
      ++word;
    token.word = static_cast<int>(word);
  }
  return prompt;
}

/// The text that is shown is what the tokens spell, with the template's.
Prompt described_conversation(const ConditionedModel& model, const TextOrPair& input) {
  const PipelineTokenizer& tokenizer = *model->tokenizer;
  if (tokenizer.chat_template().empty()) throw UsageError(model->name + " has no chat template; leave out --chat");
  std::vector<ChatMessage> messages = *model.chat;
  messages.push_back({"user", input.text});
  Encoding encoding;
  encoding.ids = encode_chat_prompt(tokenizer, messages);
  if (input.pair) tokenizer.append_ids(*input.pair, encoding.ids);
  std::string text;
  StreamDecoder decoder(tokenizer, {}, false);
  for (std::size_t i = 0, unfinished = 0; i < encoding.ids.size(); ++i) {
    const std::size_t begin = text.size();
    text += decoder.push(encoding.ids[i]);
    encoding.offsets.emplace_back(begin, text.size());
    encoding.sequence_ids.push_back(tokenizer.is_special(encoding.ids[i]) ? -1 : 0);
    // The tokens of one character share it.
    for (; text.size() > begin && unfinished <= i; ++unfinished) encoding.offsets[unfinished].second = text.size();
  }
  return described_text(*model, TextOrPair(text), encoding);
}

Prompt read_one_stack(const ConditionedModel& conditioned, const TextOrPair& input, int most) {
  const LoadedModel& model = *conditioned;
  refuse_huge(input.text, *model.tokenizer, "text", most);
  if (input.pair) refuse_huge(*input.pair, *model.tokenizer, "second text", most);
  Prompt prompt = conditioned.chat ? described_conversation(conditioned, input)
                                   : described_text(model, input, encode(model, input));
  if (std::ssize(prompt.tokens) <= most) return prompt;
  throw TextTooLong(fmt::format("the text has {} tokens, and {} is {}; give a part of it", prompt.tokens.size(),
                                most < model.context() ? "the limit" : "the model's context", most));
}

void classify(const ConditionedModel& model, std::span<const Prompt> prompts, int top, std::span<Predictions> results) {
  const ModelConfig& config = model->config;
  std::vector<Encoding> texts(prompts.size());
  std::ranges::transform(prompts, texts.begin(), &Prompt::encoding);
  for (std::size_t i = 0; const std::vector<float>& logits : class_logits(model, texts)) {
    for (Prediction& prediction : results[i].predictions) {
      const auto own = std::span(logits).subspan(Index{prediction.position} * config.classes, config.classes);
      prediction.top = ranked_classes(own, config.class_scores, top);
    }
    if (config.class_scores == ClassScores::span) {
      const std::size_t shift = prompts[i].pair_begin;
      results[i].entities = answer_of(texts[i], prompts[i].described.source_text.substr(shift), logits);
      for (Entity& answer : results[i].entities) answer.begin += shift, answer.end += shift;
    } else if (config.head == EncoderHead::token_classes) {
      results[i].entities = entities_of(*model, texts[i], prompts[i].described.source_text, logits);
    } else {
      results[i].labels = chosen_classes(config, ranked_classes(logits, config.class_scores, config.classes));
      for (ScoredToken& label : results[i].labels) label.text = model->labels[label.id];
    }
    ++i;
  }
}

std::vector<AttendedToken> described_side(const WordTokens& text, const PipelineTokenizer& tokenizer,
                                          int prefix_words = 0) {
  std::vector<AttendedToken> tokens(text.tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i)
    tokens[i] = {tokenizer.spelling(text.tokens[i]), std::max(text.words[i] - prefix_words, -1), text.tokens[i]};
  return tokens;
}

Prompt read_two_sides(const ConditionedModel& model, const TextOrPair& input, int most) {
  const auto read = [&](const PipelineTokenizer& tokenizer, const std::string& prefix, const std::string& text,
                        std::string_view side, Tokens& ids) {
    refuse_huge(text, tokenizer, side, most);
    const WordTokens tokens = tokenizer.encode_words(prefix + text);
    require_short(ids = tokens.tokens, side, most);
    return described_side(tokens, tokenizer, static_cast<int>(split_words(prefix).size()));
  };
  Prompt prompt;
  AttentionMaps& maps = prompt.described;
  maps.source = read(*model->tokenizers.source, model.prefix(), input.text, "source", prompt.tokens);
  maps.target = read(*model->tokenizers.target, "", input.pair.value_or(""), "target", prompt.target);
  maps.source_text = input.text;
  maps.target_text = input.pair.value_or("");
  return prompt;
}

/// The model's own tokens, which need not be those that the tokenizer would choose for the same text.
WordTokens with_words(Tokens tokens, std::string_view text, const PipelineTokenizer& tokenizer) {
  tokens.push_back(tokenizer.special().end);
  WordTokens result = tokenizer.encode_words(text);
  if (result.tokens == tokens) return result;
  const int last_word = static_cast<int>(split_words(text).size()) - 1;
  result.words.assign(tokens.size(), -1);
  for (int i = 0, word = -1; i + 1 < std::ssize(tokens); ++i) {
    if (i == 0 || tokenizer.starts_word(tokens[i])) ++word;
    result.words[i] = std::min(word, last_word);
  }
  result.tokens = std::move(tokens);
  return result;
}

}  // namespace

Encoding encode(const LoadedModel& model, const TextOrPair& input) {
  if (input.pair && model.config.family == Family::decoder)
    throw UsageError("a pair of texts is for an encoder; join them into one for a language model, or pass --chat");
  Encoding encoding;
  try {
    encoding = model.tokenizer->encode_text(input.text, {.pair = input.pair});
  } catch (const MissingCharacters& missing) {
    throw MissingCharacters(
        fmt::format("{}; write the text without, or train with --tokenizer bpe, which reads any", missing.what()));
  }
  if (!encoding.ids.empty()) return encoding;
  const NamedTokens& named = model.tokenizer->named();
  if (!named.bos && !named.eos) throw Error("the text is empty, and this model has no start token");
  return {{named.bos ? *named.bos : *named.eos}, {{0, 0}}, {0}, {-1}, {-1}};
}

void refuse_huge(std::string_view text, const PipelineTokenizer& tokenizer, std::string_view side, std::size_t most,
                 std::size_t pair) {
  for (std::size_t bytes = 16 * limits::tokens; bytes < text.size(); bytes *= 4) {
    while (bytes + 1 < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;  // to the start of a character
    if (tokenizer.encode_text(text.substr(0, bytes), {.warn = [](const std::string&) {}}).ids.size() <= 2 * most)
      continue;
    throw PairTooLong(fmt::format("the {} has {} bytes, and the limit is {} tokens; split it into sentences", side,
                                  text.size(), most),
                      pair);
  }
}

void require_short(const Tokens& tokens, std::string_view side, std::size_t most, std::size_t pair) {
  if (tokens.size() <= most) return;
  throw PairTooLong(
      fmt::format("the {} has {} tokens, and the limit is {}; split it into sentences", side, tokens.size(), most),
      pair);
}

Prompt read_prompt(const ConditionedModel& model, const TextOrPair& input, int most) {
  return model->translates() ? read_two_sides(model, input, most) : read_one_stack(model, input, most);
}

TextScore score_turn(const ConditionedModel& model, const TextOrPair& input) {
  const Prompt prompt = read_prompt(model, input, model->context());
  const Tokens before = read_prompt(model, input.pair ? input.text : "", model->context()).tokens;
  std::span<const Token> ids = prompt.tokens;
  const std::size_t first = std::max<std::size_t>(1, std::ranges::mismatch(ids, before).in1 - ids.begin());
  // Without a reply, the template goes on after the message as it does after an empty one.
  for (auto last = before.rbegin();
       !input.pair && ids.size() > first && last != before.rend() - first && ids.back() == *last; ++last)
    ids = ids.first(ids.size() - 1);
  TextScore result;
  result.scored = static_cast<int>(ids.size() - first);
  if (result.scored == 0) return result;
  const std::vector<float> each = score(model, std::array{window_input(ids, result.scored)}).front();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    result.tokens.push_back({model->tokenizer->token_text(ids[i]), ids[i], i < first ? 0 : each[i - first]});
    result.log_probability += result.tokens.back().log_probability;
  }
  return result;
}

Prompt read_to_predict(const ConditionedModel& model, const TextOrPair& input) {
  if (model->config.classes == 0) return read_prompt(model, input, model->context());
  return described_text(*model, input, encode_windowed(*model, input));
}

std::vector<int> predicted_positions(const LoadedModel& model, const Prompt& prompt) {
  const Predicted predicted = model.config.predicted();
  if (predicted == Predicted::next_token) return {static_cast<int>(prompt.input().positions()) - 1};
  if (model.config.head == EncoderHead::none) return {};
  if (predicted == Predicted::text_class) return {0};
  std::vector<int> positions;
  for (int i = 0; const AttendedToken& token : prompt.described.source) {
    if (predicted == Predicted::masks ? token.id == model.tokenizer->named().mask : token.word >= 0)
      positions.push_back(i);
    ++i;
  }
  return positions;
}

std::vector<int> required_positions(const LoadedModel& model, const Prompt& prompt) {
  if (model.config.class_scores == ClassScores::span && std::ranges::count(prompt.encoding.sequence_ids, 1) == 0)
    throw UsageError(model.name + " answers questions; give the question as the text, and the passage with --pair");
  std::vector<int> positions = predicted_positions(model, prompt);
  if (!positions.empty() || model.config.head == EncoderHead::token_classes) return positions;
  if (model.config.head == EncoderHead::none)
    throw UsageError(model.name +
                     " is an encoder without a head, so it predicts nothing. `heed embed` gives its embeddings, and "
                     "`heed train --init` with --data teaches it labels");
  const std::optional<Token> mask = model.tokenizer->named().mask;
  throw UsageError(fmt::format("the text has no mask to fill; write {} in place of a word",
                               mask ? model.tokenizer->spelling(*mask) : "the mask token"));
}

std::string text_of(const LoadedModel& model, Token id) {
  if (!model.labels.empty()) return model.labels.at(id);
  return model.tokenizer->kind() == TokenizerKind::pipeline ? model.tokenizer->token_text(id)
                                                            : replace_all(model.tokenizer->spelling(id), "▁", " ");
}

Predictions blank_predictions(const LoadedModel& model, const Prompt& prompt) {
  Predictions blank{{}, prompt.tokens, {}};
  for (const AttendedToken& token : prompt.described.source) blank.tokens.push_back(token.text);
  for (const int position : required_positions(model, prompt)) blank.predictions.push_back({position, {}});
  return blank;
}

void name_tokens(const LoadedModel& model, Predictions& predictions) {
  for (Prediction& prediction : predictions.predictions) {
    for (ScoredToken& token : prediction.top) token.text = text_of(model, token.id);
  }
}

std::vector<Predictions> predict(const ConditionedModel& model, std::span<const Prompt> prompts, int top) {
  require_range("the number of predictions", top, 1, 1e9);
  std::vector<Input> inputs;
  std::vector<Predictions> results;
  for (const Prompt& prompt : prompts) {
    inputs.push_back(prompt.input());
    results.push_back(blank_predictions(*model, prompt));
  }
  model->config.classes > 0 ? classify(model, prompts, top, results) : predict(model, inputs, top, results);
  for (Predictions& result : results) name_tokens(*model, result);
  return results;
}

Prompt read_or_translate(const ConditionedModel& model, const TextOrPair& input, const SearchOptions& options) {
  Prompt prompt = read_prompt(model, input, model->recorded_context());
  if (!model->translates()) return prompt;
  const TranslationJob job(model, options);
  if (input.pair || is_blank(input.text)) return prompt;
  Segment segment = job.make_segment(model.prefix() + input.text, 0, 0);
  segment.max_length = std::min(segment.max_length, model->recorded_context() - 1);
  job.run(std::array{&segment});

  const PipelineTokenizer& writer = *model->tokenizers.target;
  const Tokens written = job.without_end(segment.found.front());
  AttentionMaps& maps = prompt.described;
  maps.cut_short = !segment.found.front().complete();
  maps.target_text = writer.decode(written);
  const WordTokens target = with_words(written, maps.target_text, writer);
  maps.target = described_side(target, writer);
  prompt.target = target.tokens;
  return prompt;
}

AttentionMaps attention(const ConditionedModel& model, const TextOrPair& input, const AttendOptions& options) {
  Prompt prompt = read_or_translate(model, input, options.search);
  record_attention(model, prompt.input(), options, prompt.described);
  return std::move(prompt.described);
}

}  // namespace heed::inference
