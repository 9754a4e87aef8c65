// A tokenized corpus as flat arrays.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "support/token.hpp"

namespace heed {

/// A handle: copies share the arrays, which may lie in memory or in a mapped file.
class TokenCorpus {
 public:
  TokenCorpus() = default;

  /// Sentence `i` is `tokens[offsets[i] .. offsets[i + 1])`, and sources alternate with their targets. `release` keeps
  /// both arrays alive, and does the work of the member of that name.
  TokenCorpus(std::span<const Token> tokens, std::span<const std::uint64_t> offsets, std::function<void()> release)
      : tokens_(tokens), offsets_(offsets), release_(std::move(release)) {}

  std::size_t size() const { return offsets_.size() / 2; }
  TokenPair operator[](std::size_t pair) const { return {sentence(2 * pair), sentence(2 * pair + 1), pair}; }

  std::int64_t source_tokens() const { return std::ssize(tokens_) - target_tokens(); }
  std::int64_t target_tokens() const {
    std::size_t count = 0;
    for (std::size_t pair = 0; pair < size(); ++pair) count += (*this)[pair].target.size();
    return static_cast<std::int64_t>(count);
  }

  /// Takes what has been read of a mapped file out of the process's memory. Pairs stay valid.
  void release() const { release_(); }

 private:
  std::span<const Token> sentence(std::size_t i) const {
    return tokens_.subspan(offsets_[i], offsets_[i + 1] - offsets_[i]);
  }

  std::span<const Token> tokens_;
  std::span<const std::uint64_t> offsets_;
  std::function<void()> release_ = [] {};
};

/// Collects a corpus in memory.
class TokenCorpusBuilder {
 public:
  void add(std::span<const Token> source, std::span<const Token> target) {
    for (const std::span<const Token> side : {source, target}) {
      tokens_.insert(tokens_.end(), side.begin(), side.end());
      offsets_.push_back(tokens_.size());
    }
  }

  TokenCorpus finish() && {
    const auto owner = std::make_shared<const TokenCorpusBuilder>(std::move(*this));
    return {owner->tokens_, owner->offsets_, [owner] {}};
  }

 private:
  Tokens tokens_;
  std::vector<std::uint64_t> offsets_{0};
};

}  // namespace heed
