#include "analysis/probing/probed_model.hpp"

#include <fmt/core.h>

#include "inference/probes.hpp"
#include "support/attention_names.hpp"
#include "support/limits.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::probing {
namespace {

template <class Along>
models::Probe<models::States<Along>> along(const models::Probe<States>& probe) {
  if (!probe) return {};
  return [&probe](models::States<Along>& x) {
    States seen = rename<Along, Seq>(x);
    probe(seen);
    x = rename<Seq, Along>(seen);
  };
}

/// The same pass along an encoder-decoder's axis. It refers to `pass` and `probes`.
template <class Along>
models::Pass<Along> along(const StackPass& pass, models::Probes<Along>& probes) {
  const auto attention = [](const models::AttentionProbes<Seq>& from) {
    return models::AttentionProbes<Along>{from.head_scale, {}, from.heads, along<Along>(from.output)};
  };
  for (const auto& [layer, block] : pass.probes) {
    probes[layer] = {.residual_pre = along<Along>(block.residual_pre),
                     .self_attention = attention(block.self_attention),
                     .cross_attention = attention(block.cross_attention),
                     .feed_forward_output = along<Along>(block.feed_forward_output),
                     .residual_post = along<Along>(block.residual_post)};
  }
  models::Pass<Along> result{
      .probes = &probes, .embeddings = along<Along>(pass.embeddings), .first_layer = pass.first_layer};
  if (pass.residual) result.residual = rename<Seq, Along>(*pass.residual);
  return result;
}

template <class Along>
models::TokenIds<Along> copies(const Tokens& tokens, Index rows) {
  return stack<Batch>(std::vector(rows, Tensor<Token, Along>::from(tokens, Along(tokens.size()))));
}

std::vector<AttendedToken> side(const TokenizerBase& tokenizer, const std::string& prefix, const std::string& text,
                                int most) {
  const WordTokens tokens = tokenizer.encode_words(prefix + text);
  if (std::ssize(tokens.tokens) > most)
    throw Error(fmt::format("the text has {} tokens, and the limit is {}", tokens.tokens.size(), most));
  const auto skipped = static_cast<int>(split_words(prefix).size());
  std::vector<AttendedToken> described;
  for (std::size_t i = 0; const Token id : tokens.tokens)
    described.push_back({tokenizer.spelling(id), std::max(tokens.words[i++] - skipped, -1), id});
  return described;
}

}  // namespace

ProbedModel::ProbedModel(const StoredModel& model, const std::string& name, int threads, Conditions conditions)
    : Workers(make_pool(threads)),
      config_(model.config),
      tokenizers_{model.source_tokenizer, model.target_tokenizer},
      conditions_(std::move(conditions)),
      weights_(model.config, model.weights, std::nullopt, *pool) {
  for (const HeadId& id : conditions_.ablated) {
    if (std::ranges::count(kinds(), id.kind) == 0 || id.layer >= layers(id.kind) || id.head >= config_.heads)
      throw UsageError(fmt::format("cannot switch off {}: this model has no such head", name_of(id)));
  }
  if (config_.family != Family::encoder_decoder) {
    one_stack_.emplace(model, weights_, pool).name = name;
    return;
  }
  translator_.emplace(weights_, config_);
  const std::string prefix(trim(conditions_.prefix.value_or(model.generation.prefix)));
  conditions_.prefix = prefix.empty() ? prefix : prefix + ' ';
}

std::vector<AttentionKind> ProbedModel::kinds() const {
  if (config_.family == Family::encoder_decoder) return {attention_kinds.begin(), attention_kinds.end()};
  return {config_.family == Family::decoder ? AttentionKind::decoder : AttentionKind::encoder};
}

int ProbedModel::layers(AttentionKind kind) const {
  return config_.family == Family::encoder_decoder && kind == AttentionKind::encoder ? config_.encoder_layers
                                                                                     : config_.layers;
}

Prompt ProbedModel::prompt(const TextOrPair& input) const {
  Prompt prompt;
  if (one_stack_) {
    prompt.source = one_stack_->encode_at_most(input, std::min(config_.max_positions, limits::attended_positions));
    prompt.described = one_stack_->described(input, prompt.source);
    prompt.positions = one_stack_->predicted_positions(prompt.source);
    if (prompt.positions.empty()) throw Error("the text has no token to classify");
    return prompt;
  }
  const int most = config_.positions == Positions::learned ? std::min(config_.max_positions, limits::attended_tokens)
                                                           : limits::attended_tokens;
  AttentionMaps& maps = prompt.described;
  maps.source_text = input.text;
  maps.target_text = input.pair.value_or("");
  maps.source = side(*tokenizers_.source, conditions_.prefix.value_or(""), maps.source_text, most);
  maps.target = side(*tokenizers_.target, "", maps.target_text, most);
  for (const AttendedToken& token : maps.source) prompt.source.ids.push_back(token.id);
  prompt.positions = {static_cast<int>(maps.target.size()) - 1};
  return prompt;
}

std::string ProbedModel::text_of(Token token) const {
  if (one_stack_ && !one_stack_->labels.empty()) return one_stack_->labels.at(token);
  const auto* pipeline = dynamic_cast<const PipelineTokenizer*>(tokenizers_.target.get());
  return pipeline != nullptr ? pipeline->token_text(token) : replace_all(tokenizers_.target->spelling(token), "▁", " ");
}

Token ProbedModel::token(const std::string& text, bool after_word) const {
  if (!is_utf8(text)) throw UsageError("an answer is not UTF-8");
  const TokenizerBase& tokenizer = *tokenizers_.target;
  if (const auto id = text.starts_with("id:") ? whole_number<Token>(text.substr(3)) : std::nullopt) {
    require_range("the id", *id, 0, (config_.classes > 0 ? config_.classes : config_.vocabulary) - 1);
    return *id;
  }
  if (one_stack_ && !one_stack_->labels.empty()) {
    std::string names;
    for (Token id = 0; const std::string& label : one_stack_->labels) {
      if (case_folded(label) == case_folded(text)) return id;
      names += (id++ > 0 ? ", " : "") + label;
    }
    throw UsageError(fmt::format("there is no class '{}'; this model has {}", text, names));
  }
  const auto encoded = [&](const std::string& spelling) {
    if (const auto* pipeline = dynamic_cast<const PipelineTokenizer*>(&tokenizer))
      return pipeline->encode_text(spelling, {.add_special = false}).ids;
    Tokens ids = tokenizer.encode(spelling);
    ids.pop_back();
    return ids;
  };
  const auto is_one = [&](const Tokens& ids) { return ids.size() == 1 && ids[0] != tokenizer.special().unknown; };
  const bool is_word =
      !text.empty() && (std::isalnum(static_cast<unsigned char>(text[0])) != 0 || (text[0] & 0x80) != 0);
  const Tokens spaced = after_word && is_word ? encoded(' ' + text) : Tokens();
  if (is_one(spaced)) return spaced[0];
  const Tokens literal = encoded(text);
  if (is_one(literal)) return literal[0];
  // Some tokenizers put a space before any text.
  if (const Tokens bare = encoded(std::string(trim(text))); is_one(bare) && text_of(bare[0]) == text) return bare[0];
  std::string pieces;
  for (const Token id : spaced.empty() || text_of(spaced[0]) == " " ? literal : spaced)
    pieces += fmt::format(", \"{}\" (id:{})", text_of(id), id);
  throw UsageError(
      fmt::format("an answer is one token, and \"{}\" is {}", text,
                  pieces.empty() ? "none" : "read as" + pieces.substr(1) + "; name one by its text or id"));
}

States ProbedModel::states(const Prompt& prompt, Passes passes, Index rows) const {
  using axes::Source, axes::Target;
  for (const HeadId& id : conditions_.ablated)
    switch_off(passes.attention(id.kind, id.layer).head_scale, id.head, config_.heads);
  if (one_stack_) {
    StackPass& pass = passes.of(last_stack());
    return one_stack_->states(std::vector(rows, prompt.source), {.probes = &pass.probes,
                                                                 .embeddings = pass.embeddings,
                                                                 .residual = pass.residual,
                                                                 .first_layer = pass.first_layer});
  }
  Tokens previous{0};
  for (const AttendedToken& token : prompt.described.target) previous.push_back(token.id);
  previous.pop_back();
  model::PairProbes probes;
  const auto memory =
      translator_->encode(copies<Source>(prompt.source.ids, rows), along(passes.encoder, probes.encoder));
  return rename<Target, Seq>(
      translator_->decode(copies<Target>(previous, rows), memory, along(passes.decoder, probes.decoder)));
}

model::Logits ProbedModel::logits(const States& states) const {
  return one_stack_ ? one_stack_->logits(states) : translator_->output()(states);
}

Var<float, Batch> ProbedModel::differences(const States& states, std::span<const Output> outputs) const {
  std::vector<Var<float, Seq, Model>> rows;
  for (Index row = 0; const Output& output : outputs)
    rows.push_back(slice<Seq>(at<Batch>(states, row++), output.position, output.position + 1));
  const auto all = at<Seq>(logits(stack<Batch>(rows)), 0);
  Tensor<float, Batch, Vocab> signs(all.axis<Batch>(), all.axis<Vocab>());
  for (Index row = 0; const Output& output : outputs) {
    signs.mutable_xt()(row, output.answer) += 1;
    if (output.versus) signs.mutable_xt()(row, *output.versus) -= 1;
    ++row;
  }
  return sum<Vocab>(all * signs);
}

Tensor<float, Batch, Seq, Model> ProbedModel::without_token_types(const Prompt& prompt,
                                                                  const States& embeddings) const {
  if (!one_stack_ || !one_stack_->encoder) return embeddings.value();
  return one_stack_->encoder->encoder().embedding()(copies<Seq>(prompt.source.ids, embeddings.size<Batch>())).value();
}

}  // namespace heed::probing
