// Text to tokens and back.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "support/token.hpp"

namespace heed {

namespace pipeline {
struct Description;
}

/// Which files a tokenizer came from. The first four are learned for translation models, and `marian` and `t5` come
/// with pretrained ones. Any other tokenizer.json is a `pipeline`, as that of every language model and encoder is.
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

/// For the source and the target.
inline constexpr std::array<const char*, 2> language_file_names{"source_language.txt", "target_language.txt"};

/// File names, without a folder, and their bytes.
using TokenizerFiles = std::map<std::string, std::string>;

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
  bool parse_special = true;  ///< the text is raw, and not plain
  std::optional<std::string_view> pair = {};
  /// If set, characters that no token can stand for are left out, as by `tokenizers`, and this is told which.
  /// Otherwise they throw MissingCharacters.
  Warn warn = {};
  /// Whether the template adds its start token even to a text that spells it, as in `tokenizers`.
  bool doubles_start = false;
};

/// The vocabulary lacks characters of a text, and has no unknown token.
struct MissingCharacters : Error {
  using Error::Error;
};

/// The tokens that tokenizer_config.json names, or else those with the usual spellings.
struct NamedTokens {
  std::optional<Token> bos, eos, unknown, pad, mask, cls, sep;
};

/// Added tokens, a normalizer, a pre-tokenizer, a model, a post-processor and a decoder, as in Hugging Face's
/// tokenizer.json. Any number of threads may use one at once. Text that is not UTF-8 throws Error if the tokenizer came
/// from such a file, and otherwise stray bytes stand for U+FFFD.
///
/// There is one rule for text that spells a special token. In raw text for a language model or an encoder it is that
/// token, as in `transformers`. In a message that goes into a chat template it is plain text.
class PipelineTokenizer {
 public:
  /// From tokenizer.json, or vocab.txt, or vocab.json and merges.txt, and the files of settings beside them. Throws
  /// Error, naming the file and any part that heed does not support. `folder` is for those messages, and `rows` as for
  /// `load_tokenizers`.
  static std::shared_ptr<const PipelineTokenizer> from_files(const TokenizerFiles& files,
                                                             const std::filesystem::path& folder = {},
                                                             int rows = max_vocabulary_size);
  static std::shared_ptr<const PipelineTokenizer> load(const std::filesystem::path& folder,
                                                       int rows = max_vocabulary_size);

  explicit PipelineTokenizer(pipeline::Description description);

  /// For a translation model: with the template's tokens, and then the end token if that is not the last of them. A
  /// line may spell special tokens such as a mask or T5's `<extra_id_0>`, but not bos, eos, unknown, pad, cls or sep.
  Tokens encode(std::string_view line) const;
  /// The same for a target, which keeps the no-break spaces that a learned vocabulary has tokens for.
  Tokens encode_target(std::string_view line) const;
  /// The tokens of `encode`, each with its word.
  WordTokens encode_words(std::string_view line) const;
  /// Only a tokenizer.json gives each token offsets of its own; the older kinds give those of the text.
  Encoding encode_text(std::string_view text, const EncodeOptions& options = {}) const;
  /// The ids of `encode_text` without `add_special`, several times as fast.
  void append_raw_ids(std::string_view text, Tokens& to, const Warn& warn = {}) const;
  /// The same for plain text.
  void append_ids(std::string_view text, Tokens& to, const Warn& warn = {}) const;

  /// The text in a form that stays plain for `encode_escaped`, wherever it is put. Added tokens that are not special
  /// are escaped too if `markers` holds their spelling.
  std::string escaped(std::string_view text, std::string_view markers) const;
  /// Encodes raw text with such parts, and adds no tokens.
  Encoding encode_escaped(std::string_view text) const;

  /// Those of the line, as the model sees them, that become the unknown token.
  std::set<std::string> unknown_characters(std::string_view line) const;

  /// Leaves out bos, eos, pad, cls and sep, the unknown token of MarianMT and T5, and ids outside the vocabulary. It
  /// spells out other special tokens. Broken characters become U+FFFD.
  std::string decode(std::span<const Token> tokens) const;
  /// The token as the vocabulary has it, such as `▁dog` or `</s>`; an id outside the vocabulary gives `<id:N>`.
  std::string spelling(Token token) const;
  /// Whether the token opens a word, for grouping tokens that a model produced.
  bool starts_word(Token token) const;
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
  /// `byte-bpe`, `bpe`, `char`, `wordpiece`, `unigram`, `word` or `sentencepiece`.
  std::string_view model_name() const;
  /// The Jinja source, or nothing.
  const std::string& chat_template() const;

  /// The tokens of a multilingual translator's languages, by their codes: `deu_Latn`, `de_DE` or `de`.
  std::map<std::string, Token> languages() const;
  /// This tokenizer for one side of such a model: `encode` marks a line with the language, and `decode` drops all
  /// languages. Its `files` say which it is.
  std::shared_ptr<const PipelineTokenizer> for_language(const std::string& code, bool is_target) const;
  /// Empty unless it came from `for_language`.
  const std::string& language() const { return marking_.language; }
  /// As in the first mBART: the language ends a source, and is the decoder's start token.
  bool puts_language_last() const;

  TokenizerKind kind() const;
  /// Ids run from 0 to `size() - 1`. A T5 model has more rows than this.
  int size() const;
  /// `end` is eos or else sep, and `unknown` what the model gives for unknown text; either may be -1 for none.
  SpecialTokens special() const;

  /// The bytes of the SentencePiece model, if that is the tokenizer's. For `bpe` and `unigram` its piece ids are the
  /// token ids, and it can serve as MarianMT's `source.spm` or `target.spm` as it stands.
  std::string sentencepiece_model() const;
  /// What to save. The names of a learned kind's files start with `prefix`: `source.` or `target.`, or nothing when the
  /// tokenizer serves both sides.
  TokenizerFiles files(const std::string& prefix = "") const;

 private:
  struct State;
  struct Marking {
    std::string language, file;
    Tokens before, after, dropped;
  };

  std::shared_ptr<const State> state_;
  Marking marking_;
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

/// A model's two sides. They may be one object.
struct Tokenizers {
  std::shared_ptr<const PipelineTokenizer> source;
  std::shared_ptr<const PipelineTokenizer> target;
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
