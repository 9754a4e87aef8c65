// Text to tokens and back.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/token.hpp"

namespace heed {

/// The first four are learned from text; `marian` and `t5` come with pretrained models. A PipelineTokenizer
/// is a `pipeline`, or `t5` if it is T5's.
enum class TokenizerKind { word, character, bpe, unigram, marian, t5, pipeline };

/// `word`, `char`, `bpe`, `unigram`, `marian`, `t5` or `pipeline`.
std::string_view tokenizer_name(TokenizerKind kind);

struct SpecialTokens {
  Token end = 0;
  Token unknown = 1;
  /// Neither is ever part of a text, so a search must not choose them. Learned BPE and unigram vocabularies have
  /// neither: masks hide padding whatever its id, and the decoder starts from the end token or a zero vector.
  std::optional<Token> padding;
  std::optional<Token> start;
};

struct WordTokens {
  Tokens tokens;
  /// For each token, which white-space word of the line it comes from, counted from 0; -1 for the end token.
  std::vector<int> words;
};

inline constexpr int max_vocabulary_size = 4'000'000;
inline constexpr std::size_t max_tokenizer_file_bytes = std::size_t{256} << 20;

/// File names, without a folder, and their bytes.
using TokenizerFiles = std::map<std::string, std::string>;

/// Immutable: any number of threads may use one at once.
class TokenizerBase {
 public:
  virtual ~TokenizerBase() = default;

  virtual TokenizerKind kind() const = 0;
  /// Ids run from 0 to `size() - 1`. A T5 model has more rows than this.
  virtual int size() const = 0;
  virtual SpecialTokens special() const = 0;

  /// The tokens of a line, then the end token; a blank line gives the end token alone. Text that spells a special
  /// token is ordinary text.
  virtual Tokens encode(std::string_view line) const = 0;
  /// The same tokens, each with its word.
  virtual WordTokens encode_words(std::string_view line) const;

  /// Ordinary text. End, padding and start tokens, and ids outside the vocabulary, are left out.
  virtual std::string decode(std::span<const Token> tokens) const = 0;
  /// The token as the vocabulary has it, such as `▁dog` or `</s>`; an id outside the vocabulary gives `<id:N>`.
  virtual std::string spelling(Token token) const = 0;
  /// Whether the token opens a word, for grouping tokens that a model produced.
  virtual bool starts_word(Token token) const = 0;

  /// The bytes of the SentencePiece model, or nothing for words and characters. For `bpe` and `unigram` its piece ids
  /// are the token ids, and it can serve as MarianMT's `source.spm` or `target.spm` as it stands.
  virtual std::string sentencepiece_model() const { return {}; }
  /// What to save. `prefix` is `source.` or `target.`, or empty when the tokenizer serves both sides.
  virtual TokenizerFiles files(const std::string& prefix) const = 0;
};

/// A model's two sides. They may be one object.
struct Tokenizers {
  std::shared_ptr<const TokenizerBase> source;
  std::shared_ptr<const TokenizerBase> target;
};

/// What a model folder must hold for `load_tokenizers`. Equal tokenizers give equal bytes, so this also serves as a
/// fingerprint.
TokenizerFiles tokenizer_files(const Tokenizers& tokenizers);

/// Reads the tokenizers of a heed folder, or of a Hugging Face folder, telling them apart by the files
/// present. Throws Error, naming the file, if they are missing or broken. Added tokens from the id `rows` on, which a
/// model has no embeddings for, are left out, so their spellings are ordinary text.
Tokenizers load_tokenizers(const std::filesystem::path& folder, int rows = max_vocabulary_size);
/// The same from files in memory.
Tokenizers tokenizers_from(const TokenizerFiles& files);
/// The names of the files in `folder` by which `load_tokenizers` would tell the kind.
std::vector<std::string> tokenizer_files_in(const std::filesystem::path& folder);

}  // namespace heed
