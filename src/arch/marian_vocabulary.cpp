#include "arch/marian_vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include <heed/error.hpp>

#include "arch/weight_names.hpp"
#include "store/formats/raw_tensor.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

constexpr Token absent = -1;

/// The bias of a token that the model cannot output. Its probability is exactly 0, and float16 can still hold it.
constexpr float muted = -1e4F;

bool is_blank(const StoredTensor& table, Token row) {
  if (row == absent) return true;
  const auto values = pick_rows(table, {row}, 0).read();
  const std::span all(values.get(), table.shape.back());
  return std::all_of(all.begin(), all.end(), [](float value) { return value == 0; });
}

}  // namespace

MarianTables marian_tables(const StoredModel& model, const MarianVocabulary& vocabulary) {
  MarianTables out;
  const ModelConfig& config = model.config;
  const StoredTensor& embedding = model.weights.at("embedding.weight");
  Tokens input_rows = vocabulary.target_tokens;
  if (!config.start_token) input_rows.back() = absent;
  // Fine-tuning moves the padding token's output weights away from the zeros that start the decoder.
  out.tied = config.tie_output && (config.start_token || is_blank(embedding, vocabulary.target_tokens.back()));

  const StoredTensor target = pick_rows(embedding, input_rows, 0);
  if (config.share_embeddings) {
    out.tensors["model.shared.weight"] = target;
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
  out.tensors["final_logits_bias"] = {{1, std::ssize(vocabulary.pieces)},
                                      pick_rows(bias, vocabulary.target_tokens, muted).read};
  return out;
}

MarianVocabulary::MarianVocabulary(const StoredModel& model) {
  std::map<std::string, std::size_t> ids;
  const auto add = [&](const std::string& piece, Tokens& side, Token token) {
    const auto [id, is_new] = ids.emplace(piece, pieces.size());
    if (is_new) {
      pieces.push_back(piece);
      source_tokens.push_back(absent);
      target_tokens.push_back(absent);
    }
    if (side[id->second] != absent) throw Error(fmt::format("two tokens are both spelled '{}'", piece));
    side[id->second] = token;
  };
  const auto add_side = [&](const TokenizerBase& tokenizer, int size, Tokens& side) {
    for (Token token = 0; token < size; ++token) {
      if (token != tokenizer.special().padding) add(tokenizer.spelling(token), side, token);
    }
  };
  add_side(*model.target_tokenizer, model.config.vocabulary, target_tokens);
  add_side(*model.source_tokenizer, model.config.source_vocabulary, source_tokens);
  if (ids.contains("<pad>")) throw Error("an ordinary token is spelled '<pad>', which MarianMT reserves");
  add("<pad>", target_tokens, model.target_tokenizer->special().padding.value_or(absent));
}

Token MarianVocabulary::id_of(Token target) const {
  return static_cast<Token>(std::find(target_tokens.begin(), target_tokens.end(), target) - target_tokens.begin());
}

}  // namespace heed
