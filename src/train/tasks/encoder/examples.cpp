#include "train/tasks/encoder/examples.hpp"

#include <atomic>
#include <bit>
#include <numeric>

#include "inference/text/embed.hpp"
#include "support/limits.hpp"
#include "tokenize/encoder_input.hpp"
#include "train/tasks/random.hpp"

namespace heed {
namespace {

using LabelIds = std::map<std::string, Token>;

Tokens targets_of(const LabelledText& text, EncoderTask task, const Encoding& encoding, const LabelIds& ids,
                  Moments numbers) {
  if (task == EncoderTask::regress)
    return {std::bit_cast<Token>(static_cast<float>((text.number - numbers.mean) / numbers.deviation))};
  if (task == EncoderTask::answer) {
    const auto [first, last] = answer_positions(encoding, text);
    return {first, last};
  }
  Tokens targets(task == EncoderTask::tag ? encoding.ids.size() : 0, -1);
  for (const std::string& label : text.labels) targets.push_back(ids.at(label_key(label)));
  if (task != EncoderTask::tag) return targets;
  const std::vector<EncodedWord> words = words_of(encoding, text.text);
  for (auto word = words.begin(); const std::string& tag : tags_of(words, text.spans))
    targets[word++->first_token] = ids.at(label_key(tag));
  return targets;
}

/// A window that lacks a part of the answer is to point at its first token.
Tokens answer_in(const TokenWindow& window, Tokens ends) {
  for (Token& end : ends) end = static_cast<Token>(std::ranges::find(window, end) - window.begin());
  return std::ranges::count(ends, std::ssize(window)) > 0 ? Tokens{0, 0} : ends;
}

}  // namespace

EncoderExamples::EncoderExamples(const LabelledTexts& data, const StoredModel& model, int context, Moments numbers,
                                 ThreadPool& pool)
    : has_two_texts_(data.task == EncoderTask::embed), rows_(data.texts.size()) {
  const PipelineTokenizer& tokenizer = *model.target_tokenizer;
  const EmbeddingSettings embedding = model.embedding.value_or(EmbeddingSettings());
  const inference::EmbeddingInput query(tokenizer, embedding, context, {EmbedOptions::Role::query});
  const inference::EmbeddingInput document(tokenizer, embedding, context, {EmbedOptions::Role::document});
  LabelIds ids;
  for (Token id = 0; const std::string& label : model.labels) ids.try_emplace(label_key(label), id++);
  std::atomic<std::int64_t> long_texts = 0;
  const auto windows_for = [&](const LabelledText& text) -> std::vector<EncoderExample> {
    if (has_two_texts_) {
      const auto first = query(text.text), second = document(*text.pair);
      long_texts += int{first.truncated} + int{second.truncated};
      return {{first.tokens, second.tokens, {query.skipped, document.skipped}}};
    }
    if (text.text.size() + text.pair.value_or("").size() > limits::windowed_bytes)
      throw Error("the text is longer than 1 MiB");
    const Encoding encoding = tokenizer.encode_text(text.text, {.pair = text.pair});
    const Tokens targets = targets_of(text, data.task, encoding, ids, numbers);
    std::vector<EncoderExample> windows;
    for (const TokenWindow& window : windows_of(encoding, model.config.window_tokens())) {
      windows.push_back({values_in(window, encoding.ids), values_in(window, encoding.type_ids),
                         data.task == EncoderTask::tag      ? values_in(window, targets)
                         : data.task == EncoderTask::answer ? answer_in(window, targets)
                                                            : targets});
    }
    long_texts += int{windows.size() > 1};
    return windows;
  };
  pool.for_each(rows_.size(), [&](std::size_t i) {
    rows_[i] = with_context(data.texts[i].place, [&] { return windows_for(data.texts[i]); });
  });
  long_texts_ = long_texts;

  // Each window has targets of its own, so all of them train in every epoch.
  for (std::size_t i = 0; model.config.head == EncoderHead::token_classes && i < data.texts.size(); ++i) {
    for (; rows_[i].size() > 1; rows_[i].pop_back()) rows_.push_back({rows_[i].back()});
  }
  for (const std::vector<EncoderExample>& row : rows_) {
    const std::size_t length = row[0].tokens.size() + (has_two_texts_ ? row[0].second.size() : 0);
    tokens_ += static_cast<std::int64_t>(length);
    longest_ = std::max(longest_, static_cast<int>(length));
  }
}

Tokens EncoderExamples::keep_to_own_tokens(int vocabulary) {
  Tokens old_ids, new_ids(vocabulary, -1);
  const auto renumber = [&](Tokens& tokens) {
    for (Token& token : tokens) {
      if (new_ids[token] < 0) {
        new_ids[token] = static_cast<Token>(old_ids.size());
        old_ids.push_back(token);
      }
      token = new_ids[token];
    }
  };
  for (std::vector<EncoderExample>& row : rows_) {
    for (EncoderExample& window : row) {
      renumber(window.tokens);
      if (has_two_texts_) renumber(window.second);
    }
  }
  return old_ids;
}

Examples EncoderExamples::take(std::int64_t first, std::int64_t count, std::uint64_t seed) {
  Examples examples;
  for (std::int64_t number = first; number < first + count; ++number) {
    if (std::exchange(epoch_, number / rows()) != number / rows()) {
      order_.resize(rows_.size());
      std::iota(order_.begin(), order_.end(), 0);
      Random(seed, epoch_ + 1).shuffle(order_);
    }
    const std::vector<EncoderExample>& row = rows_[order_[number % rows()]];
    const EncoderExample& window = row[epoch_ % row.size()];
    examples.ids.push_back(number);
    for (const Tokens* sequence : {&window.tokens, &window.second, &window.targets}) {
      examples.lengths.push_back(static_cast<std::uint32_t>(sequence->size()));
      examples.tokens.insert(examples.tokens.end(), sequence->begin(), sequence->end());
    }
  }
  return examples;
}

}  // namespace heed
