#include "inference/one_stack/loaded_text_model.hpp"

#include <fmt/core.h>

#include <heed/pretrained.hpp>

#include "inference/make_translator.hpp"
#include "inference/prepared_weights.hpp"
#include "inference/probes.hpp"
#include "support/attention_names.hpp"
#include "support/limits.hpp"

namespace heed {
namespace {

std::shared_ptr<const detail::LoadedTextModel> load_one_stack(const std::string& name, const LoadOptions& options,
                                                              std::initializer_list<Family> suited) {
  const auto pool = make_pool(options.threads);
  const StoredModel stored = open_model(name);
  require_family(stored.config, suited, name);
  const auto model = std::make_shared<detail::LoadedTextModel>(stored, options.precision, pool);
  model->name = name;
  return model;
}

void require_kind(const TextModel& handle, Family family) {
  const auto& model = detail::LoadedTextModel::of(handle);
  require_family(model.config, {family}, model.name);
}

}  // namespace

TextModel make_text_model(const StoredModel& model, ThreadPool& pool, Precision precision) {
  return TextModel(std::make_shared<detail::LoadedTextModel>(model, precision, borrow_pool(pool)));
}

TextModel::TextModel(const std::string& model, const LoadOptions& options)
    : model_(load_one_stack(model, options, {Family::decoder, Family::encoder})) {}
LanguageModel::LanguageModel(const std::string& model, const LoadOptions& options)
    : TextModel(load_one_stack(model, options, {Family::decoder})) {}
LanguageModel::LanguageModel(const TextModel& model) : TextModel(model) { require_kind(model, Family::decoder); }

AttentionKind TextModel::kind() const { return model_->decoder ? AttentionKind::decoder : AttentionKind::encoder; }
int TextModel::layers() const { return model_->config.layers; }
int TextModel::heads() const { return model_->config.heads; }
int TextModel::context() const { return model_->config.max_positions; }
const std::vector<std::string>& TextModel::warnings() const { return model_->warnings; }
std::vector<Token> TextModel::encode(const TextOrPair& input) const { return model_->encode(input).ids; }

void TextModel::ablate(std::vector<HeadId> heads) {
  for (const HeadId& id : heads) {
    if (id.kind == kind() && id.layer >= 0 && id.layer < layers() && id.head >= 0 && id.head < this->heads()) continue;
    throw UsageError(
        fmt::format("cannot switch off {}: this model has {} attention, with layers 0 to {} and heads 0 to {}",
                    name_of(id), name_of(kind()), layers() - 1, this->heads() - 1));
  }
  ablated_ = std::move(heads);
}

const models::Decoder<>& decoder_of(const TextModel& model) {
  require_kind(model, Family::decoder);
  return *detail::LoadedTextModel::of(model).decoder;
}

const models::Encoder<>& encoder_of(const TextModel& model) {
  require_kind(model, Family::encoder);
  return detail::LoadedTextModel::of(model).encoder->encoder();
}

namespace detail {

LoadedTextModel::LoadedTextModel(const StoredModel& model, Precision precision,
                                 const std::shared_ptr<ThreadPool>& threads)
    : LoadedTextModel(model, *std::make_unique<PreparedWeights>(model.config, model.weights, precision, *threads),
                      threads) {}

LoadedTextModel::LoadedTextModel(const StoredModel& model, WeightSource<float>& weights,
                                 std::shared_ptr<ThreadPool> threads)
    : Workers(std::move(threads)),
      name(model.folder.string()),
      config(model.config),
      sampling(model.sampling),
      labels(model.labels),
      warnings(model.warnings),
      tokenizer(std::dynamic_pointer_cast<const PipelineTokenizer>(model.target_tokenizer)) {
  if (config.family == Family::decoder) {
    decoder.emplace(weights, config);
  } else {
    encoder.emplace(weights, config);
  }
  if (const auto end = tokenizer->named().eos) sampling.end_tokens.push_back(*end);
}

models::Probes<axes::Seq> LoadedTextModel::probes_of(const TextModel& handle) {
  models::Probes<Seq> probes;
  for (const HeadId& id : handle.ablated_)
    switch_off(probes[id.layer].self_attention.head_scale, id.head, handle.heads());
  return probes;
}

Encoding LoadedTextModel::encode(const TextOrPair& input, const Warn& warn) const {
  if (input.pair && decoder)
    throw UsageError("a pair of texts is for an encoder; join them into one for a language model");
  Encoding encoding;
  try {
    encoding = tokenizer->encode_text(input.text, {.pair = input.pair, .warn = warn});
  } catch (const MissingCharacters& missing) {
    throw MissingCharacters(
        fmt::format("{}; write the text without, or train with --tokenizer bpe, which reads any", missing.what()));
  }
  if (!encoding.ids.empty()) return encoding;
  const NamedTokens& named = tokenizer->named();
  if (!named.bos && !named.eos) throw Error("the text is empty, and this model has no start token");
  return {{named.bos ? *named.bos : *named.eos}, {{0, 0}}, {0}, {-1}, {-1}};
}

Encoding LoadedTextModel::encode_at_most(const TextOrPair& input, int most) const {
  Encoding encoding = encode(input);
  if (std::ssize(encoding.ids) <= most) return encoding;
  throw TextTooLong(fmt::format("the text has {} tokens, and {} is {}; give a part of it", encoding.ids.size(),
                                most < config.max_positions ? "the limit" : "the model's context", most));
}

models::States<axes::Seq> LoadedTextModel::states(std::span<const Encoding> rows, models::Pass<Seq> pass) const {
  const auto column = [&](Tokens Encoding::*member, Token padding) {
    std::vector<std::span<const Token>> lists;
    for (const Encoding& row : rows) lists.emplace_back(row.*member);
    return padded_rows(lists, padding);
  };
  if (decoder) return (*decoder)(column(&Encoding::ids, 0), pass);
  if (rows.size() > 1) pass.mask = column(&Encoding::ids, -1) >= 0;
  if (config.token_types > 1) pass.token_types = column(&Encoding::type_ids, 0);
  return encoder->encoder()(column(&Encoding::ids, 0), pass);
}

model::Logits LoadedTextModel::logits(const models::States<Seq>& states) const {
  return decoder ? decoder->output()(states) : encoder->logits(states);
}

std::vector<ScoredToken> LoadedTextModel::top(const Tensor<float, axes::Vocab>& logits, int count) const {
  return likeliest(logits, count, [&](Token id) { return labels.empty() ? tokenizer->token_text(id) : labels[id]; });
}

std::vector<ScoredToken> likeliest(const Tensor<float, axes::Vocab>& logits, int count,
                                   const std::function<std::string(Token)>& text_of) {
  // A single class is a score, such as a cross-encoder's, and its probability is its sigmoid.
  const float only = logits.size() == 1 ? logits.to_vector().front() : 0;
  const std::vector<float> scores = logits.size() == 1
                                        ? std::vector{std::min(only, 0.0F) - std::log1p(std::exp(-std::abs(only)))}
                                        : log_softmax<axes::Vocab>(logits).to_vector();
  Tokens order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min<std::ptrdiff_t>(count, std::ssize(order));
  std::partial_sort(order.begin(), end, order.end(),
                    [&](Token a, Token b) { return std::pair(scores[a], b) > std::pair(scores[b], a); });
  std::vector<ScoredToken> best;
  for (const Token id : std::span(order.begin(), end)) best.push_back({text_of(id), id, scores[id]});
  return best;
}

models::TokenIds<axes::Seq> padded_rows(std::span<const std::span<const Token>> rows, Token padding, bool before) {
  const std::size_t longest = std::ranges::max(rows, {}, std::ranges::size).size();
  Tokens tokens;
  tokens.reserve(rows.size() * longest);
  for (const std::span<const Token> row : rows) {
    tokens.insert(tokens.end(), before ? longest - row.size() : 0, padding);
    tokens.insert(tokens.end(), row.begin(), row.end());
    tokens.insert(tokens.end(), before ? 0 : longest - row.size(), padding);
  }
  return models::TokenIds<axes::Seq>::from(tokens, axes::Batch(rows.size()), axes::Seq(longest));
}

}  // namespace detail
}  // namespace heed
