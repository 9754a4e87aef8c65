#include "document/soft_alignment.hpp"

#include <algorithm>

#include <heed/runtime.hpp>

#include "document/characters.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

using axes::Heads, axes::Key, axes::Query, axes::Source, axes::Target;
using TokenAlignment = Tensor<float, Query, Key>;

template <class Along>
auto shares(const AnyTensor auto& weights) {
  return weights / (sum<Along>(weights) + 1e-9F);
}

/// A key that draws weight from every query says little about any.
TokenAlignment balanced(const TokenAlignment& weights) { return shares<Query>(shares<Key>(weights)); }

/// Some heads look at the source of the token being predicted, and others at that of the token just read. The upper
/// layers are mostly of the first sort, so each head is read at the step that agrees with them, and counts as it
/// agrees.
TokenAlignment combine_heads(const Tensor<float, Heads, Query, Key>& weights) {
  const auto [heads, steps, keys] = weights.shape();
  const auto predicting = slice<Query>(weights, 0, steps - 1);
  const auto reading = slice<Query>(weights, 1, steps);
  const TokenAlignment upper = balanced(sum<Heads>(slice<Heads>(predicting, heads / 2, heads)));
  const auto early = sum<Query, Key>(predicting * upper);
  const auto late = sum<Query, Key>(reading * upper);
  return shares<Key>(balanced(sum<Heads>(where(late > early, reading * (late * late), predicting * (early * early)))));
}

/// 1 where a token belongs to a word. The tokens are those of `prefix + text`, less the prefix's and the end token.
template <class Word, class Along>
Tensor<float, Word, Along> membership(const TokenizerBase& tokenizer, const std::string& prefix, std::string_view text,
                                      Along tokens) {
  const std::vector<std::string_view> words = split_into_words(text);
  Tensor<float, Word, Along> members(Word(words.size()), tokens);
  const Index skipped = std::ssize(tokenizer.encode(prefix));
  Index begin = 0;
  for (Index i = 0; i < std::ssize(words) && tokens.size() > 0; ++i) {
    const Tokens so_far = tokenizer.encode(prefix + std::string(text.begin(), words[i].end()));
    const Index end = std::clamp<Index>(std::ssize(so_far) - skipped, 1, tokens.size());
    slice<Along>(members.template at<Word>(i), std::min(begin, end - 1), end).fill(1);
    begin = end;
  }
  return members;
}

/// The source words that each token of `target`, but for its end token, attends to.
Tensor<float, Query, Source> attended_words(const SoftAligner& aligner, const Tokens& target) {
  const TokenizerBase& tokenizer = *aligner.model.tokenizers.source;
  const Tokens source = tokenizer.encode(aligner.prefix + std::string(aligner.source));
  const Index last = std::ssize(source) - 1;
  const Index first = std::min(last, std::ssize(tokenizer.encode(aligner.prefix)) - 1);
  const Query queries(std::ssize(target) - 1);
  const Key keys(last - first);
  auto members = membership<Source>(tokenizer, aligner.prefix, aligner.source, keys);
  const auto by_words = [&](const TokenAlignment& weights) {
    return einsum<"query key, source key -> query source">(weights, members);
  };
  if (std::max(std::ssize(source), std::ssize(target)) > longest_side(aligner.model.config, limits::attended_tokens)) {
    // Too long to record, so the order of the words is taken to be kept.
    const auto along = [](auto axis) { return (arange<float>(axis) + 0.5F) / static_cast<float>(axis.size()); };
    return by_words(softmax<Key>(-abs(repeat<"key -> query key">(along(keys), queries) - along(queries)) *
                                 static_cast<float>(keys.size())));
  }
  std::vector<Tensor<const float, Heads, Query, Key>> layers;
  const AttentionMaps maps =
      aligner.model.engine.attend({source, target}, false, aligner.conditions.ablated,
                                  [](AttentionKind kind, int) { return kind == AttentionKind::cross; });
  layers.reserve(maps.cross.size());
  for (const LayerAttention& layer : maps.cross) {
    layers.push_back(slice<Key>(Tensor<const float, Heads, Query, Key>::borrow(layer.weights, Heads(layer.heads),
                                                                               Query(layer.queries), Key(layer.keys)),
                                first, last));
  }
  return by_words(combine_heads(concatenate<Heads>(layers)));
}

}  // namespace

WordAlignment SoftAligner::align(std::string_view translation) const {
  const Runtime runtime({.threads = 1});
  const Tokens tokens = model.tokenizers.target->encode(translation);
  auto members = membership<Target>(*model.tokenizers.target, "", translation, Query(std::ssize(tokens) - 1));
  const WordAlignment weights =
      einsum<"target query, query source -> target source">(members, attended_words(*this, tokens));
  WordAlignment alignment = shares<Source>(weights * weights);

  // What is spelled alike, and occurs once on each side, was copied.
  const std::vector<std::string_view> from = split_into_words(source), to = split_into_words(translation);
  for (Index s = 0; s < std::ssize(from); ++s) {
    const bool is_short_word = from[s].size() < 4 && is_lower(last_code(from[s]));
    if (is_short_word || std::ranges::count(from, from[s]) != 1 || std::ranges::count(to, from[s]) != 1) continue;
    const Index t = std::ranges::find(to, from[s]) - to.begin();
    alignment.at<Source>(s).fill(0);
    alignment.at<Target>(t).fill(0).at<Source>(s).fill(1);
  }
  return alignment;
}

std::string SoftAligner::decode(const Tokens& translation, bool& is_whole) const {
  const TokenizerBase& tokenizer = *model.tokenizers.target;
  const Token unknown = tokenizer.special().unknown;
  std::string text = tokenizer.decode(translation);
  if (std::ranges::count(translation, unknown) == 0) return text;

  const Runtime runtime({.threads = 1});
  Tokens ended = translation;
  ended.push_back(tokenizer.special().end);
  const std::vector<std::string_view> words = split_into_words(source);
  std::vector<float> preference(words.size());
  std::ranges::transform(words, preference.begin(), [](std::string_view word) {
    return has_letter(word) || is_digit(first_code(word)) ? 1.0F : 1e-3F;
  });
  const std::vector<Index> attended =
      argmax<Source>(attended_words(*this, ended) * Tensor<float, Source>::from(preference, Source(words.size())))
          .to_vector();
  // From the end, so that the text before each stays as it is. Tokenizers print an unknown token or leave it out.
  for (std::size_t i = translation.size(); i-- > 0;) {
    if (translation[i] != unknown) continue;
    const auto decoded = [&](std::size_t count) {
      return std::string(trim(tokenizer.decode(std::span(translation).first(count))));
    };
    const std::string before = decoded(i), with = decoded(i + 1);
    const bool is_spaced = (i > 0 && tokenizer.spelling(ended[i - 1]) == "▁") ||
                           (with.size() > before.size() && with[before.size()] == ' ');
    const bool opens = is_spaced || !is_word_character(last_code(before));
    const bool closes =
        tokenizer.starts_word(ended[i + 1]) || !is_word_character(first_code(tokenizer.spelling(ended[i + 1])));
    if (!opens || !closes || !text.starts_with(with) || !with.starts_with(before)) {
      is_whole = false;
      continue;
    }
    text.replace(before.size(), with.size() - before.size(),
                 (is_spaced && !before.empty() ? " " : "") + std::string(words[attended[i]]));
  }
  return text;
}

}  // namespace heed::document
