#include "store/arch/joint_vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include <heed/error.hpp>

#include "store/arch/weight_names.hpp"
#include "store/formats/raw_tensor.hpp"
#include "support/json.hpp"
#include "tokenize/tokenizer_json.hpp"

namespace heed {
namespace {

constexpr Token absent = -1;

/// The bias of a token that the model cannot output. Its probability is exactly 0, and float16 can still hold it.
constexpr float muted = -1e4F;

bool is_zero_row(const StoredTensor& table, Token row) {
  if (row == absent) return true;
  const auto values = pick_rows(table, {row}, 0).read();
  const std::span all(values.get(), table.shape.back());
  return std::all_of(all.begin(), all.end(), [](float value) { return value == 0; });
}

std::string marian_tokenizer_config(const PipelineTokenizer& target, const std::map<std::string, Token>& ids,
                                    const std::string& padding, int max_length) {
  // One that came with a pretrained model has settings of its own.
  const TokenizerFiles files = target.files("");
  PretrainedSettings old;
  if (files.contains(tokenizer_config_name)) old = read_tokenizer_config(files.at(tokenizer_config_name));
  if (files.contains(added_tokens_name)) old.added = read_added_tokens(files.at(added_tokens_name));
  nlohmann::json json{{"tokenizer_class", "MarianTokenizer"},
                      {"eos_token", target.spelling(target.special().end)},
                      {"unk_token", target.spelling(target.special().unknown)},
                      {"pad_token", padding},
                      {"separate_vocabs", false},
                      {"clean_up_tokenization_spaces", old.clean_up_spaces},
                      {"model_max_length", max_length}};
  for (const pipeline::AddedToken& token : old.added) {
    if (!ids.contains(token.content)) continue;
    json["added_tokens_decoder"][std::to_string(ids.at(token.content))] = {
        {"content", token.content}, {"special", token.special}, {"normalized", token.normalized},
        {"lstrip", token.lstrip},   {"rstrip", token.rstrip},   {"single_word", token.single_word}};
  }
  return pretty_json(json);
}

}  // namespace

JointTables joint_tables(const StoredModel& model, const JointVocabulary& vocabulary, bool has_sharing_key) {
  JointTables out;
  const ModelConfig& config = model.config;
  const StoredTensor& embedding = model.weights.at("embedding.weight");
  Tokens input_rows = vocabulary.target_tokens;
  if (!config.start_token) input_rows[vocabulary.padding] = absent;
  // Fine-tuning moves the padding token's output weights away from the zeros that start the decoder.
  out.tied = config.tie_output &&
             (config.start_token || is_zero_row(embedding, vocabulary.target_tokens[vocabulary.padding])) &&
             (config.share_embeddings || has_sharing_key);

  const StoredTensor target = pick_rows(embedding, input_rows, 0);
  if (config.share_embeddings || !has_sharing_key) out.tensors["model.shared.weight"] = target;
  if (config.share_embeddings) {
    if (!out.tied) out.tensors["model.encoder.embed_tokens.weight"] = target;
  } else {
    Tokens rows = vocabulary.source_tokens;
    std::replace(rows.begin(), rows.end(), absent, model.source_tokenizer->special().unknown);
    out.tensors["model.encoder.embed_tokens.weight"] = pick_rows(model.weights.at("source_embedding.weight"), rows, 0);
  }
  if (!config.share_embeddings || !out.tied) out.tensors["model.decoder.embed_tokens.weight"] = target;
  if (!out.tied) {
    const StoredTensor& output = config.tie_output ? embedding : model.weights.at("output.weight");
    out.tensors["lm_head.weight"] = pick_rows(output, vocabulary.target_tokens, 0);
  }

  const StoredTensor bias = config.output_bias
                                ? model.weights.at("output.bias")
                                : owned_tensor({config.vocabulary}, std::vector<float>(config.vocabulary));
  out.tensors["final_logits_bias"] = {{1, std::ssize(input_rows)},
                                      pick_rows(bias, vocabulary.target_tokens, muted).read};
  return out;
}

JointVocabulary::JointVocabulary(const StoredModel& model, int max_length, bool has_output_bias) {
  const PipelineTokenizer& target = *model.target_tokenizer;
  if (target.sentencepiece_model().empty() || !target.languages().empty()) {
    const std::optional<Token> own_padding = target.special().padding;
    if (!own_padding) throw Error(fmt::format("{}: its tokenizer has no padding token", model.folder.string()));
    padding = *own_padding;
    target_tokens.resize(model.config.vocabulary);
    std::iota(target_tokens.begin(), target_tokens.end(), 0);
    source_tokens = target_tokens;
    files = target.files("");
    return;
  }
  std::map<std::string, Token> ids;
  const auto add = [&](const std::string& piece, Tokens& side, Token token) {
    const auto [id, is_new] = ids.emplace(piece, ids.size());
    if (is_new) {
      source_tokens.push_back(absent);
      target_tokens.push_back(absent);
    }
    if (side[id->second] != absent) throw Error(fmt::format("two tokens are both spelled '{}'", piece));
    side[id->second] = token;
  };
  const auto add_side = [&](const PipelineTokenizer& tokenizer, int size, Tokens& side) {
    for (Token token = 0; token < size; ++token) {
      if (token != tokenizer.special().padding) add(tokenizer.spelling(token), side, token);
    }
  };
  add_side(target, model.config.vocabulary, target_tokens);
  add_side(*model.source_tokenizer, model.config.source_vocabulary, source_tokens);
  const bool pads_apart = has_output_bias || target.special().padding;
  const std::string pad = pads_apart ? "<pad>" : target.spelling(target.special().unknown);
  if (ids.contains("<pad>")) throw Error("an ordinary token is spelled '<pad>', which MarianMT reserves");
  if (pads_apart) add(pad, target_tokens, target.special().padding.value_or(absent));
  padding = ids.at(pad);
  files = {{"source.spm", model.source_tokenizer->sentencepiece_model()},
           {"target.spm", target.sentencepiece_model()},
           {"vocab.json", pretty_json(nlohmann::json(ids))},
           {tokenizer_config_name, marian_tokenizer_config(target, ids, pad, max_length)}};
}

Token JointVocabulary::id_of(Token target) const {
  return static_cast<Token>(std::find(target_tokens.begin(), target_tokens.end(), target) - target_tokens.begin());
}

}  // namespace heed
