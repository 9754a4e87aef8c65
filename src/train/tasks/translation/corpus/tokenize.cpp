#include "train/tasks/translation/corpus/tokenize.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/progress.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/learn.hpp"
#include "train/tasks/translation/corpus/line_encoder.hpp"

namespace heed {
namespace {

/// An encoder for each side on each worker.
class BlockEncoder {
 public:
  BlockEncoder(const Tokenizing& how, ThreadPool& pool)
      : max_length_(how.max_length), prefix_(how.prefix), pool_(pool) {
    const std::size_t words = std::max(100'000 / pool.size(), 20'000);
    for (int worker = 0; worker < pool.size(); ++worker) {
      encoders_.push_back({LineEncoder(*how.tokenizers.source, words), LineEncoder(*how.tokenizers.target, words)});
    }
  }

  /// Calls `take(i, source, target)` in order for each pair that is not too long.
  template <class Take>
  void encode(const ParallelText& block, Skipped& too_long, const Take& take) {
    constexpr std::size_t run = 32;
    std::vector<std::array<Tokens, 2>> pairs(block.size());
    std::atomic<std::size_t> next = 0;
    pool_.run([&](int worker) {
      auto& [source, target] = encoders_[worker];
      for (std::size_t first = next.fetch_add(run); first < pairs.size(); first = next.fetch_add(run)) {
        for (std::size_t i = first; i < std::min(first + run, pairs.size()); ++i) {
          pairs[i] = {source.encode(prefix_ + block.sources[i]), target.encode_target(block.targets[i])};
        }
      }
    });
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [source, target] = pairs[i];
      if (std::max(source.size(), target.size()) > max_length_) {
        too_long.add(block.lines[i]);
      } else {
        take(i, source, target);
      }
    }
  }

 private:
  std::size_t max_length_;
  std::string prefix_;
  ThreadPool& pool_;
  std::vector<std::array<LineEncoder, 2>> encoders_;
};

/// Adds a line for each character of `alphabet` that `lines` lack.
void add_unsampled_characters(std::vector<std::string>& lines, std::span<const std::string> alphabet) {
  std::vector<bool> seen(0x110000);
  for (std::string_view line : lines)
    while (!line.empty()) seen[take_character(line).code] = true;
  for (const std::string& line : alphabet) {
    const std::string clean = clean_text(line);
    for (std::string_view rest = clean; !rest.empty();) {
      const Character next = take_character(rest);
      if (!seen[next.code]) lines.emplace_back(next.bytes);
      seen[next.code] = true;
    }
  }
}

}  // namespace

Tokenizers learn_tokenizers(const TrainingText& text, const VocabularySettings& settings, const std::string& prefix,
                            const Warn& warn) {
  using Side = std::vector<std::string> ParallelText::*;
  const auto learn = [&](TokenizerKind kind, std::initializer_list<Side> sides) {
    const std::size_t count = std::min(text.sample.size(), settings.sample);
    std::vector<std::string> lines;
    for (const Side side : sides) {
      const bool is_source = side == &ParallelText::sources;
      const std::string before = is_source ? prefix : "";
      const std::size_t first = lines.size();
      for (std::size_t i = 0; i < count; ++i)
        lines.push_back(before + (text.sample.*side)[i * text.sample.size() / count]);
      if (settings.from_validation) {
        lines.insert(lines.end(), (text.validation.*side).begin(), (text.validation.*side).end());
      }
      // Only targets keep their no-break spaces.
      for (std::size_t i = first; is_source && i < lines.size(); ++i) lines[i] = clean_text(lines[i]);
    }
    if (text.keeps_all_characters && count < text.training.count && kind != TokenizerKind::word)
      for (const Side side : sides) add_unsampled_characters(lines, text.alphabet.*side);
    return learn_tokenizer(lines, {kind, settings.size, settings.min_frequency, warn, text.keeps_all_characters});
  };
  if (settings.separate) {
    return {learn(settings.source, {&ParallelText::sources}), learn(settings.target, {&ParallelText::targets})};
  }
  const auto joint = learn(settings.source, {&ParallelText::sources, &ParallelText::targets});
  return {joint, joint};
}

Skipped tokenize(const TrainingPairs& pairs, const Tokenizing& how, ThreadPool& pool, const TakeTokens& take) {
  constexpr std::size_t block_bytes = 2 << 20;
  BlockEncoder encoder(how, pool);
  Progress progress(Progress::natural_style(), 10);
  Skipped too_long;
  ParallelText block;
  std::size_t bytes = 0;
  std::size_t done = 0;
  const auto finish_block = [&] {
    encoder.encode(block, too_long, [&](std::size_t, const Tokens& from, const Tokens& to) { take(from, to); });
    done += std::exchange(block, {}).size();
    bytes = 0;
    progress.update(static_cast<double>(done) / static_cast<double>(pairs.count), "tokenizing");
  };
  pairs.for_each([&](const TextPair& pair) {
    block.add(pair);
    bytes += sizeof pair + pair.source.size() + pair.target.size();
    if (bytes >= block_bytes) finish_block();
  });
  finish_block();
  return too_long;
}

std::int64_t drop_long_pairs(ParallelText& text, const Tokenizing& how, Skipped& too_long, ThreadPool& pool) {
  ParallelText all = std::exchange(text, {});
  std::int64_t target_tokens = 0;
  BlockEncoder(how, pool).encode(all, too_long, [&](std::size_t i, const Tokens&, const Tokens& target) {
    text.add({std::move(all.sources[i]), std::move(all.targets[i]), all.lines[i]});
    target_tokens += std::ssize(target);
  });
  return target_tokens;
}

}  // namespace heed
