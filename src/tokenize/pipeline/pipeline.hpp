// A tokenizer as Hugging Face's tokenizer.json describes it: added tokens, a normalizer, a pre-tokenizer, a model, a
// post-processor and a decoder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

/// Each list has an element for each token.
struct Encoding {
  Tokens ids;
  /// Bytes of the token's own text, from the first to the one after the last. They cover whole characters, so the
  /// tokens of one character share them. The range is empty for a token that the template added, and for one of
  /// spaces alone if the post-processor trims offsets, as RoBERTa's does.
  std::vector<std::pair<std::size_t, std::size_t>> offsets;
  std::vector<std::int32_t> type_ids;
  /// 0 for the text, 1 for its pair, and -1 for a token that the template added.
  std::vector<int> sequence_ids;
  /// Which of the pre-tokenizer's words of its own text the token is part of, or -1.
  std::vector<int> word_ids;
};

struct EncodeOptions {
  bool add_special = true;    ///< apply the post-processor's template
  bool parse_special = true;  ///< text that spells a special token is that token
  std::optional<std::string_view> pair = {};
  /// If set, characters that no token can stand for are left out, as by `tokenizers`, and this is told which.
  /// Otherwise they throw MissingCharacters.
  Warn warn = {};
};

/// The vocabulary lacks characters of a text, and has no unknown token.
struct MissingCharacters : Error {
  using Error::Error;
};

/// The tokens that tokenizer_config.json names, or else those with the usual spellings.
struct NamedTokens {
  std::optional<Token> bos, eos, unknown, pad, mask, cls, sep;
};

/// Every function that encodes throws Error for text that is not UTF-8.
class PipelineTokenizer : public TokenizerBase {
 public:
  /// From tokenizer.json, or vocab.txt, or vocab.json and merges.txt, and the files of settings beside them. Throws
  /// Error, naming the file and any part that heed does not support. `folder` is for those messages, and `rows` as for
  /// `load_tokenizers`.
  static std::shared_ptr<const PipelineTokenizer> from_files(const TokenizerFiles& files,
                                                             const std::filesystem::path& folder = {},
                                                             int rows = max_vocabulary_size);
  static std::shared_ptr<const PipelineTokenizer> load(const std::filesystem::path& folder,
                                                       int rows = max_vocabulary_size);
  /// Those of the files in `folder` that `from_files` would read.
  static TokenizerFiles read_files(const std::filesystem::path& folder);

  PipelineTokenizer(const TokenizerFiles& files, const std::filesystem::path& folder, int rows);
  ~PipelineTokenizer() override;

  Encoding encode_text(std::string_view text, const EncodeOptions& options = {}) const;
  /// The ids of `encode_text` without `add_special` and `parse_special`, several times as fast.
  void append_ids(std::string_view text, Tokens& to, const Warn& warn = {}) const;

  /// Those of the line, as the model sees them, that become the unknown token.
  std::set<std::string> unknown_characters(std::string_view line) const;

  /// What the token adds to a text that has begun, or else what it opens one with. It may be part of a character.
  std::string token_bytes(Token token, bool first = false) const;
  /// For showing one token: valid UTF-8, with the bytes of a partial character as `\xNN`. It has the space that goes
  /// before the token, and any control characters as they are. WordPiece's tokens are given as spelled: `the`, `##ing`.
  std::string token_text(Token token) const;
  /// Whether the id stands for a token. A vocabulary may skip some.
  bool has(Token token) const;
  std::optional<Token> find(std::string_view spelling) const;
  bool is_special(Token token) const;
  const NamedTokens& named() const;
  /// `byte-bpe`, `bpe`, `char`, `wordpiece`, `unigram` or `word`.
  std::string_view model_name() const;
  /// The Jinja source, or nothing.
  const std::string& chat_template() const;

  TokenizerKind kind() const override;
  int size() const override;
  /// `end` is eos or else sep, and `unknown` what the model gives for unknown text; either may be -1 for none.
  SpecialTokens special() const override;
  /// With the template's tokens, and then the end token if that is not the last of them. A line may spell special
  /// tokens such as a mask or T5's `<extra_id_0>`, but not bos, eos, unknown, pad, cls or sep.
  Tokens encode(std::string_view line) const override;
  WordTokens encode_words(std::string_view line) const override;
  /// Leaves out bos, eos, pad, cls and sep, and T5's unknown token, and spells out other special tokens.
  /// Broken characters become U+FFFD.
  std::string decode(std::span<const Token> tokens) const override;
  std::string spelling(Token token) const override;
  bool starts_word(Token token) const override;
  /// Files that `transformers.AutoTokenizer` loads. The prefix is not used.
  TokenizerFiles files(const std::string& prefix) const override;
  TokenizerFiles files() const { return files(""); }

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

/// Turns tokens into text as they are generated. The tokenizer must outlive it.
class StreamDecoder {
 public:
  /// The text goes on from `prompt`, so its first word keeps its space.
  explicit StreamDecoder(const PipelineTokenizer& tokenizer, std::span<const Token> prompt = {},
                         bool skip_special = true);

  /// The whole characters that this token completes. Bytes that can become no character give U+FFFD, and ids outside
  /// the vocabulary give nothing.
  std::string push(Token token);
  /// U+FFFD if the last character is unfinished, and else nothing.
  std::string finish();

 private:
  const PipelineTokenizer* tokenizer_;
  bool skip_special_;
  bool first_ = true;
  std::string pending_;
};

/// The files of a Unigram tokenizer that also has the characters of `lines`, with ids from `first_new_id` on, which is
/// at least its size. They are put into `added`.
TokenizerFiles with_unigram_characters(const PipelineTokenizer& tokenizer, std::span<const std::string> lines,
                                       int first_new_id, std::set<std::string>& added);

/// A tokenizer that gives every text back byte for byte, and has the end token `<|endoftext|>`. `kind` is `char`, for
/// the sample's characters, or `bpe`, for merges of bytes within the words of GPT-2's pattern. `size` includes the end
/// token, and shrinks if the sample cannot fill it; 0 suits it to the sample. The same sample gives the same files.
/// Throws UsageError for another kind, or a size below the alphabet's.
std::shared_ptr<const PipelineTokenizer> learn_text_tokenizer(std::span<const std::string> sample,
                                                              std::string_view kind, int size = 0);

}  // namespace heed
