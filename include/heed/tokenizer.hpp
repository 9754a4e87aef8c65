// Text to tokens and back.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heed/error.hpp>

namespace heed {

using Token = std::int32_t;

/// A handle to a vocabulary that never changes: copies share it, and any number of threads may use it at once.
class Tokenizer {
 public:
  enum class Side { source, target };

  /// `kind` is `bpe`, `unigram`, `word` or `char`, which fold whitespace, or `byte-bpe`, which gives any UTF-8 text
  /// back byte for byte. `size` includes the special tokens, and shrinks if the text cannot fill it; 0 suits it to the
  /// text. The same lines give the same tokenizer. Throws UsageError for another kind, or a size below the alphabet's.
  static Tokenizer learn(std::span<const std::string> lines, std::string_view kind = "bpe", int size = 0);

  /// From a folder that `save` wrote, or that of a model. `side` matters where a translation model has two
  /// vocabularies. Throws Error, naming the file, if one is missing or broken.
  static Tokenizer load(const std::filesystem::path& folder, Side side = Side::source);

  /// Makes the folder if need be. A tokenizer that was loaded with another side saves both. Throws Error if the folder
  /// holds a tokenizer whose files would not all be replaced.
  void save(const std::filesystem::path& folder) const;

  /// The tokens of the text alone, with no end token. Text that spells a special token is ordinary text.
  std::vector<Token> encode(std::string_view text) const;
  /// End, start and padding tokens, and ids outside the vocabulary, are left out.
  std::string decode(std::span<const Token> tokens) const;

  /// Ids run from 0 to `size() - 1`.
  int size() const;
  /// The token as the vocabulary has it, such as `▁dog` or `</s>`; an id outside the vocabulary gives `<id:N>`.
  std::string spelling(Token token) const;
  /// -1 for a pretrained tokenizer that has none.
  Token end_token() const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace heed
