#include "store/export_marian.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <heed/error.hpp>

#include "store/marian_layout.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

void check_expressible(const StoredModel& model) {
  const ModelConfig& config = model.config;
  const std::string refusal = fmt::format("{}: MarianMT's format cannot express this model:", model.folder.string());
  if (config.positions != Positions::sinusoidal || config.norm_kind != nn::NormKind::layer || config.gated ||
      !config.linear_bias || !config.scale_scores || config.scale_output || config.norm_epsilon != 1e-5F) {
    throw Error(refusal + " it has T5's kind of layers, and only the layers of the original paper can be exported");
  }
  std::string reasons;
  if (config.norm != NormPlacement::post) reasons += "\n  it is pre-norm; train with --norm post";
  for (const auto& tokenizer : {model.source_tokenizer, model.target_tokenizer}) {
    if (!tokenizer->sentencepiece_model().empty()) continue;
    reasons += fmt::format("\n  its '{}' tokenizer is not SentencePiece; train with --tokenizer bpe or unigram",
                           tokenizer_name(tokenizer->kind()));
    break;
  }
  if (config.heads * config.head_size() != config.width) {
    reasons += fmt::format("\n  {} heads of size {} do not make up its width of {}; train without --head-dim",
                           config.heads, config.head_size(), config.width);
  }
  if (!reasons.empty()) throw Error(refusal + reasons);
}

/// MarianMT has a table of positions, where heed computes them.
int position_count(const GenerationDefaults& generation) {
  return std::max({512, generation.max_source_length, generation.max_length + 1});
}

/// The start of both config.json and generation_config.json.
JsonObject token_settings(const StoredModel& model, const MarianVocabulary& vocabulary) {
  const Token end = vocabulary.id_of(model.target_tokenizer->special().end);
  const std::optional<Token> start = model.config.start_token;
  return JsonObject()
      .set("pad_token_id", vocabulary.padding())
      .set("decoder_start_token_id", start ? vocabulary.id_of(*start) : vocabulary.padding())
      .set("eos_token_id", end)
      .set("forced_eos_token_id", end);
}

JsonObject model_settings(const StoredModel& model, const MarianVocabulary& vocabulary, bool tied) {
  constexpr std::array activations{"relu", "swish", "gelu", "gelu_new"};  // in the order of nn::Activation
  const ModelConfig& config = model.config;
  JsonObject json = token_settings(model, vocabulary)
                        .set("model_type", "marian")
                        .set("architectures", std::vector<std::string>{"MarianMTModel"})
                        .set("is_encoder_decoder", true)
                        .set("vocab_size", vocabulary.padding() + 1)
                        .set("decoder_vocab_size", vocabulary.padding() + 1)
                        .set("d_model", config.width)
                        .set("encoder_layers", config.encoder_layers)
                        .set("decoder_layers", config.decoder_layers)
                        .set("activation_function", activations.at(static_cast<std::size_t>(config.activation)))
                        .set("scale_embedding", config.scale_embeddings)
                        .set("share_encoder_decoder_embeddings", config.share_embeddings)
                        .set("tie_word_embeddings", tied)
                        .set("max_position_embeddings", position_count(model.generation));
  for (const std::string stack : {"encoder", "decoder"}) {
    json.set(stack + "_ffn_dim", config.feed_forward).set(stack + "_attention_heads", config.heads);
  }
  if (!model.generation.prefix.empty()) json.set("prefix", model.generation.prefix);
  return json;
}

JsonObject generation_settings(const StoredModel& model, const MarianVocabulary& vocabulary) {
  const GenerationDefaults& generation = model.generation;
  std::vector<Tokens> banned{{vocabulary.padding()}};
  for (const Token token : generation.suppressed) {
    if (vocabulary.id_of(token) != vocabulary.padding()) banned.push_back({vocabulary.id_of(token)});
  }
  return token_settings(model, vocabulary)
      .set("bad_words_ids", banned)
      .set("num_beams", generation.beam)
      .set("length_penalty", generation.length_penalty)
      .set("max_length", generation.max_length > 0 ? generation.max_length + 1 : position_count(generation));
}

TokenizerFiles marian_tokenizer(const StoredModel& model, const MarianVocabulary& vocabulary) {
  JsonObject ids;
  for (Token id = 0; id <= vocabulary.padding(); ++id) ids.set(vocabulary.pieces[id], id);
  const TokenizerBase& target = *model.target_tokenizer;
  const JsonObject settings = JsonObject()
                                  .set("tokenizer_class", "MarianTokenizer")
                                  .set("eos_token", target.spelling(target.special().end))
                                  .set("unk_token", target.spelling(target.special().unknown))
                                  .set("pad_token", vocabulary.pieces.back())
                                  .set("separate_vocabs", false)
                                  .set("clean_up_tokenization_spaces", false)
                                  .set("model_max_length", position_count(model.generation));
  return {{"source.spm", model.source_tokenizer->sentencepiece_model()},
          {"target.spm", target.sentencepiece_model()},
          {"vocab.json", ids.pretty()},
          {"tokenizer_config.json", settings.pretty()}};
}

}  // namespace

void export_marian(const StoredModel& model, const fs::path& folder) {
  check_expressible(model);
  const MarianVocabulary vocabulary(model);
  const MarianWeights weights = marian_weights(model, vocabulary);
  TokenizerFiles files = marian_tokenizer(model, vocabulary);
  files["generation_config.json"] = generation_settings(model, vocabulary).pretty();

  make_folder(folder);
  const FolderLock lock(folder);
  remove_partial_files(folder);
  if (!fs::is_empty(folder)) throw Error(fmt::format("{}: the folder is not empty; name a new one", folder.string()));
  try {
    write_safetensors(folder / "model.safetensors", weights.tensors, {{"format", "pt"}});
    for (const auto& [name, bytes] : files) write_file(folder / name, bytes);
    write_file(folder / "config.json", model_settings(model, vocabulary, weights.tied).pretty());
  } catch (...) {
    std::error_code ignored;
    fs::remove(folder / "model.safetensors", ignored);
    for (const auto& [name, bytes] : files) fs::remove(folder / name, ignored);
    throw;
  }
}

}  // namespace heed
