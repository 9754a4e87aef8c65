// Recognises the tokenizers in a folder by the names of their files.
#include <fmt/core.h>

#include <utility>

#include <heed/error.hpp>

#include "support/files.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"
#include "tokenize/older_kinds.hpp"
#include "tokenize/pipeline/description.hpp"

namespace heed {
namespace {

using Loaded = std::shared_ptr<const PipelineTokenizer>;

constexpr const char* m2m100_pieces_name = "sentencepiece.bpe.model";

/// Reads the files of one tokenizer and remembers them.
class Folder {
 public:
  explicit Folder(std::filesystem::path path, int rows = max_vocabulary_size) : path_(std::move(path)), rows_(rows) {}
  explicit Folder(const TokenizerFiles& in_memory) : in_memory_(&in_memory) {}

  const std::filesystem::path& path() const { return path_; }
  int rows() const { return rows_; }
  bool has(const std::string& name) const {
    std::error_code ignored;
    return in_memory_ != nullptr ? in_memory_->contains(name) : std::filesystem::exists(path_ / name, ignored);
  }

  /// `work()`, with the file's name put before the message of a failure.
  template <class Work>
  auto with_context(const std::string& name, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw Error(
          fmt::format("{}: {}; restore the file from a copy of the model", (path_ / name).string(), error.what()));
    }
  }

  template <class Make>
  auto parse(const std::string& name, const Make& make) {
    const std::string& bytes = files_[name] =
        in_memory_ != nullptr ? in_memory_->at(name) : read_file(path_ / name, max_tokenizer_file_bytes);
    return with_context(name, [&] { return make(bytes); });
  }

  PretrainedSettings settings() {
    PretrainedSettings result =
        has(tokenizer_config_name) ? parse(tokenizer_config_name, read_tokenizer_config) : PretrainedSettings();
    if (result.added.empty() && has(added_tokens_name)) result.added = parse(added_tokens_name, read_added_tokens);
    return result;
  }

  const TokenizerFiles& files() const { return files_; }
  TokenizerFiles pipeline_files() const { return in_memory_ != nullptr ? *in_memory_ : pipeline::read_files(path_); }

 private:
  std::filesystem::path path_;
  int rows_ = max_vocabulary_size;
  const TokenizerFiles* in_memory_ = nullptr;
  TokenizerFiles files_;
};

Loaded load_marian(Folder folder, const std::string& side) {
  const PretrainedSettings settings = folder.settings();
  const PieceModel model = folder.parse(side + ".spm", [](const std::string& bytes) { return PieceModel(bytes); });
  const char* vocabulary = side == "target" && settings.separate_vocabularies ? "target_vocab.json" : "vocab.json";
  return folder.parse(vocabulary, [&](const std::string& text) {
    return marian_tokenizer(read_vocabulary_json(text), model, settings, folder.files(), folder.rows());
  });
}

/// M2M100's files are like MarianMT's. Its languages follow the vocabulary, in this order.
Loaded load_m2m100(Folder folder) {
  constexpr std::string_view codes =
      "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu "
      "hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt "
      "ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";
  PretrainedSettings settings = folder.settings();
  const PieceModel model = folder.parse(m2m100_pieces_name, [](const std::string& bytes) { return PieceModel(bytes); });
  return folder.parse("vocab.json", [&](const std::string& text) {
    std::vector<std::string> spellings = read_vocabulary_json(text);
    if (std::ranges::count(settings.added, "__en__", &pipeline::AddedToken::content) == 0) {
      for (auto id = static_cast<Token>(spellings.size()); const std::string_view code : split_words(codes))
        settings.added.push_back({fmt::format("__{}__", code), id++});
    }
    return marian_tokenizer(std::move(spellings), model, settings, folder.files(), folder.rows());
  });
}

Loaded load_t5(Folder folder) {
  const PretrainedSettings settings = folder.settings();
  if (!settings.tokenizer_class.empty() && settings.tokenizer_class.find("T5") == std::string::npos)
    throw Error(fmt::format("{}: is missing, and heed cannot build a {:.60} from spiece.model",
                            (folder.path() / tokenizer_json_name).string(), printable(settings.tokenizer_class)));
  return folder.parse("spiece.model", [&](const std::string& bytes) {
    return t5_tokenizer(PieceModel(bytes), settings, folder.files(), folder.rows());
  });
}

Loaded load_json(Folder folder, const std::string& prefix) {
  const auto read_spacing = [](const std::string& table) { return Spacing(table); };
  const std::string name = prefix + tokenizer_json_name;
  TokenizerJson description = folder.parse(name, read_tokenizer_json);
  Spacing spacing =
      description.kind == TokenizerKind::word ? folder.parse(prefix + spacing_name, read_spacing) : Spacing();
  return folder.with_context(name, [&] {
    TokenizerFiles files;
    for (const auto& [saved, bytes] : folder.files()) files.emplace(saved.substr(prefix.size()), bytes);
    return word_level_tokenizer(description.kind, std::move(description.spellings), std::move(spacing),
                                std::move(files));
  });
}

/// Null if no tokenizer's files have this prefix.
Loaded load_prefixed(Folder folder, const std::string& prefix) {
  for (const TokenizerKind kind : {TokenizerKind::bpe, TokenizerKind::unigram}) {
    const std::string name = prefix + subword_file_name(kind);
    if (!folder.has(name)) continue;
    return folder.parse(name, [&](const std::string& bytes) { return subword_tokenizer(kind, PieceModel(bytes)); });
  }
  return folder.has(prefix + tokenizer_json_name) ? load_json(folder, prefix) : nullptr;
}

bool is_pipeline(Folder folder) {
  if (folder.has("bpe.spm") || folder.has("unigram.spm")) return false;
  if (!folder.has(tokenizer_json_name)) return folder.has("vocab.txt") || folder.has("merges.txt");
  return !folder.parse(tokenizer_json_name, is_word_level_json);
}

Tokenizers load_sides(const Folder& found) {
  if (found.has("source.spm") || found.has("target.spm"))
    return {load_marian(found, "source"), load_marian(found, "target")};
  if (is_pipeline(found)) {
    const Loaded both = PipelineTokenizer::from_files(found.pipeline_files(), found.path(), found.rows());
    return {both, both};
  }
  if (found.has(m2m100_pieces_name) && found.has("vocab.json")) {
    const Loaded both = load_m2m100(found);
    return {both, both};
  }
  if (const Loaded both = found.has("spiece.model") ? load_t5(found) : load_prefixed(found, "")) return {both, both};

  Tokenizers sides{load_prefixed(found, "source."), load_prefixed(found, "target.")};
  if (sides.source && sides.target) return sides;
  const std::string prefix = sides.source ? "target." : sides.target ? "source." : "";
  throw Error(
      fmt::format("{0}: the tokenizer's file is missing ({1}bpe.spm, {1}unigram.spm or {1}tokenizer.json, or "
                  "for a pretrained model source.spm or spiece.model); copy the whole model folder",
                  found.path().string(), prefix));
}

Tokenizers with_saved_languages(Folder folder) {
  Tokenizers sides = load_sides(folder);
  for (const bool is_target : {false, true}) {
    Loaded& side = is_target ? sides.target : sides.source;
    const auto marked = [&](const std::string& code) { return side->for_language(std::string(trim(code)), is_target); };
    if (folder.has(language_file_names[is_target])) side = folder.parse(language_file_names[is_target], marked);
  }
  return sides;
}

}  // namespace

Loaded PipelineTokenizer::from_files(const TokenizerFiles& files, const std::filesystem::path& folder, int rows) {
  return std::make_shared<PipelineTokenizer>(pipeline::describe(files, folder, rows));
}

Loaded PipelineTokenizer::load(const std::filesystem::path& folder, int rows) {
  return from_files(pipeline::read_files(folder), folder, rows);
}

std::vector<std::string> tokenizer_files_in(const std::filesystem::path& folder) {
  std::vector<std::string> names{"source.spm",       "target.spm",           "spiece.model",
                                 m2m100_pieces_name, language_file_names[0], language_file_names[1]};
  for (const std::string prefix : {"", "source.", "target."})
    names.insert(names.end(), {prefix + subword_file_name(TokenizerKind::bpe),
                               prefix + subword_file_name(TokenizerKind::unigram), prefix + tokenizer_json_name});
  std::erase_if(names, [&](const std::string& name) { return !Folder(folder).has(name); });
  return names;
}

Tokenizers load_tokenizers(const std::filesystem::path& folder, int rows) {
  return with_saved_languages(Folder(folder, rows));
}
Tokenizers tokenizers_from(const TokenizerFiles& files) { return with_saved_languages(Folder(files)); }

}  // namespace heed
