// Changes the tokenizers' files and loads those, so that what is saved is what was used.
#include "tokenize/extend.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/json.hpp"
#include "support/words.hpp"
#include "tokenize/older_kinds.hpp"
#include "tokenize/sentencepiece/piece_proto.hpp"

namespace heed {
namespace {

/// The files of both sides, as they grow.
class Extension {
 public:
  explicit Extension(const Tokenizers& tokenizers) : files(tokenizer_files(tokenizers)) {}

  /// `side` is `source` or `target`, or empty for both.
  void extend(const PipelineTokenizer& tokenizer, const std::string& side, const std::vector<SideText>& texts) {
    std::vector<std::string> lines;
    int first_new_id = tokenizer.size();
    for (const SideText& text : texts) {
      first_new_id = std::max(first_new_id, text.first_new_id);
      for (const std::string& line : text.lines)
        if (line.find(word_mark) != std::string::npos || has_unknown(tokenizer, line))
          lines.push_back(clean_text(line));
    }
    const std::string prefix = side.empty() ? "" : side + '.';
    const TokenizerKind kind = tokenizer.kind();
    if (lines.empty() || kind == TokenizerKind::word) return;
    if (kind == TokenizerKind::character) return extend_characters(tokenizer, prefix, lines, first_new_id);

    if (tokenizer.model_name() != "sentencepiece") {
      if (tokenizer.model_name() == "unigram") files = with_unigram_characters(tokenizer, lines, first_new_id, added);
      return;
    }

    const PieceModel model(tokenizer.sentencepiece_model());
    const std::set<std::string> missing = model.missing_characters(lines);
    if (kind == TokenizerKind::marian) return extend_marian(model, missing, side, lines, first_new_id);
    if (missing.empty()) return;
    // T5's extra ids follow its pieces, so they become pieces too.
    std::vector<std::string> reserved;
    for (auto id = static_cast<Token>(model.spellings().size()); id < first_new_id; ++id)
      reserved.push_back(tokenizer.spelling(id));
    const bool is_t5 = kind == TokenizerKind::t5;
    files[is_t5 ? "spiece.model" : prefix + subword_file_name(kind)] =
        with_pieces(model.bytes(), reserved, missing, model.lowest_score());
    added.insert(missing.begin(), missing.end());
    if (!is_t5) return;
    nlohmann::json config = parse_json(config_text());
    config["extra_ids"] = 0;
    files[tokenizer_config_name] = pretty_json(config);
  }

  TokenizerFiles files;
  std::set<std::string> added;

 private:
  static bool has_unknown(const PipelineTokenizer& tokenizer, const std::string& line) {
    return std::ranges::count(tokenizer.encode(line), tokenizer.special().unknown) > 0;
  }

  std::string config_text() const {
    return files.contains(tokenizer_config_name) ? files.at(tokenizer_config_name) : "{}";
  }

  void extend_characters(const PipelineTokenizer& tokenizer, const std::string& prefix,
                         const std::vector<std::string>& lines, int first_new_id) {
    std::string& file = files.at(prefix + tokenizer_json_name);
    std::vector<std::string> spellings = read_tokenizer_json(file).spellings;
    std::set<std::string> missing;
    for (const std::string& line : lines)
      for (const std::string_view character : split_units(TokenizerKind::character, line)) missing.emplace(character);
    for (const std::string& spelling : spellings) missing.erase(spelling);
    if (missing.empty()) return;
    for (Token id = tokenizer.size(); id < first_new_id; ++id) spellings.push_back(tokenizer.spelling(id));
    spellings.insert(spellings.end(), missing.begin(), missing.end());
    file = write_tokenizer_json(TokenizerKind::character, spellings, tokenizer.special().end);
    added.merge(missing);
  }

  /// The list of ids may also lack pieces that SentencePiece has, and have those that it lacks.
  void extend_marian(const PieceModel& old, const std::set<std::string>& missing, const std::string& side,
                     const std::vector<std::string>& lines, int first_new_id) {
    const PieceModel model(files.at(side + ".spm") = with_pieces(old.bytes(), {}, missing, old.lowest_score()));
    const bool separate = side == "target" && read_tokenizer_config(config_text()).separate_vocabularies;
    std::string& file = files.at(separate ? "target_vocab.json" : "vocab.json");
    int next = std::max(first_new_id, static_cast<int>(read_vocabulary_json(file).size()));
    nlohmann::json ids = parse_json(file);
    std::set<std::string> unlisted;
    for (const std::string& line : lines)
      for (const std::string& piece : model.split(line))
        if (!ids.contains(piece)) unlisted.insert(piece);
    for (const std::string& piece : unlisted) ids[piece] = next++;
    if (!unlisted.empty()) file = compact_json(ids);
    added.merge(unlisted);
    added.insert(missing.begin(), missing.end());
  }
};

}  // namespace

ExtendedTokenizers with_characters(const Tokenizers& tokenizers, SideText source, SideText target) {
  Extension extension(tokenizers);
  if (tokenizers.source == tokenizers.target) {
    extension.extend(*tokenizers.source, "", {source, target});
  } else {
    extension.extend(*tokenizers.source, "source", {source});
    extension.extend(*tokenizers.target, "target", {target});
  }
  if (extension.added.empty()) return {tokenizers, {}};
  ExtendedTokenizers result{tokenizers_from(extension.files), {}};
  for (const std::string& spelling : extension.added)
    result.added.push_back(replace_all(spelling, escaped_word_mark, word_mark));
  return result;
}

}  // namespace heed
