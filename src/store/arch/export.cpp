// Writing a Hugging Face folder, whatever its architecture.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "store/arch/adapters.hpp"
#include "store/arch/joint_vocabulary.hpp"
#include "store/arch/sentence_transformers.hpp"
#include "store/formats/safetensors.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

/// The file that makes the folder a model comes last.
void write_exported(const ExportedModel& exported, const std::filesystem::path& folder, const char* weights_name,
                    const char* last_name) {
  namespace fs = std::filesystem;
  const bool is_new = !fs::exists(folder);
  make_folder(folder);
  const FolderLock lock(folder);
  remove_partial_files(folder);
  if (!fs::is_empty(folder)) throw Error(fmt::format("{}: the folder is not empty; name a new one", folder.string()));
  try {
    write_safetensors(folder / weights_name, exported.tensors, {{"format", "pt"}}, Checksums::yes);
    for (const auto& [name, bytes] : exported.files) {
      make_folder((folder / name).parent_path());
      if (name != last_name) write_file(folder / name, bytes);
    }
    write_file(folder / last_name, exported.files.at(last_name));
  } catch (...) {
    std::error_code ignored;
    fs::remove(folder / weights_name, ignored);
    for (const auto& [name, bytes] : exported.files) fs::remove_all(folder / *fs::path(name).begin(), ignored);
    if (is_new) fs::remove(folder, ignored);
    throw;
  }
}

}  // namespace

void check_expressible(const StoredModel& model, std::string reasons) {
  for (const auto& tokenizer : {model.source_tokenizer, model.target_tokenizer}) {
    if (tokenizer->kind() != TokenizerKind::word && tokenizer->kind() != TokenizerKind::character) continue;
    reasons += fmt::format("\n  its '{}' tokenizer is not SentencePiece; train with --tokenizer bpe or unigram",
                           tokenizer_name(tokenizer->kind()));
    break;
  }
  if (reasons.empty()) return;
  throw Error(
      fmt::format("{}: no architecture of transformers can express this model:{}", model.folder.string(), reasons));
}

const Architecture& architecture_for(const StoredModel& model) {
  const auto published = std::ranges::find(architectures(), model.published_as, &Architecture::model_type);
  if (published != architectures().end()) return *published;
  for (const Architecture& each : architectures()) {
    if (each.has_layers && each.has_layers(model.config)) return each;
  }
  throw Error(model.folder.string() + ": its layers are of a kind that no format has");
}

const Architecture& export_pretrained(const StoredModel& model, const std::filesystem::path& folder) {
  const Architecture& architecture = architecture_for(model);
  ExportedModel exported = architecture.write(model);
  if (const Purpose purpose = model.generation.purpose; purpose != Purpose::unknown) {
    nlohmann::json settings = nlohmann::json::parse(exported.files.at("config.json"));
    settings[purpose_key] = purpose == Purpose::translation ? "translation" : "other";
    exported.files["config.json"] = pretty_json(settings);
  }
  write_exported(exported, folder, "model.safetensors", "config.json");
  return architecture;
}

void export_adapter(const StoredModel& model, const std::filesystem::path& folder) {
  write_exported(peft_files(model), folder, adapter_weight_names[0], adapter_config_name);
}

ExportedModel export_encoder(const StoredModel& model, const WeightNames& names, const std::string& stem,
                             nlohmann::json settings, const std::vector<std::string>& joined) {
  const ModelConfig& config = model.config;
  const Architecture& architecture = architecture_for(model);
  ExportedModel out{{}, model.target_tokenizer->files()};
  for (const auto& [name, tensor] : with_parts_joined(foreign_tensors(model, names), joined)) {
    const auto is_in = [&, own = name](const char* module) { return own.starts_with(module); };
    const bool is_wrapped =
        config.head != EncoderHead::none &&
        std::ranges::any_of(std::array{"embeddings.", "encoder.", "transformer.", "pooler.", "layers.", "final_norm."},
                            is_in);
    out.tensors[is_wrapped ? architecture.wrapper + name : name] = tensor;
  }
  constexpr std::array heads{"Model", "ForMaskedLM", "ForSequenceClassification", "ForSequenceClassification",
                             "ForTokenClassification"};
  if (config.head == EncoderHead::masked_tokens && !config.tie_output)
    throw Error(model.folder.string() + ": heed does not export an encoder whose output layer is not tied");
  settings.update(
      {{"model_type", architecture.model_type},
       {"architectures",
        {stem + (config.class_scores == ClassScores::span ? "ForQuestionAnswering"
                                                          : heads.at(static_cast<std::size_t>(config.head)))}},
       {"vocab_size", config.vocabulary},
       {"torch_dtype", "float32"}});
  settings.emplace("max_position_embeddings", config.max_positions);
  settings.emplace("pad_token_id", model.target_tokenizer->named().pad.value_or(0));
  for (std::size_t id = 0; id < model.labels.size(); ++id) {
    settings["id2label"][std::to_string(id)] = model.labels[id];
    settings["label2id"][model.labels[id]] = id;
  }
  if (config.class_scores == ClassScores::raw) settings["problem_type"] = "regression";
  if (config.class_scores == ClassScores::sigmoid && config.classes > 1)
    settings["problem_type"] = "multi_label_classification";
  out.files["config.json"] = pretty_json(settings);
  if (model.embedding && config.head == EncoderHead::none) out.files.merge(embedding_files(*model.embedding, config));
  return out;
}

ExportedModel export_decoder(const StoredModel& model, WeightMap tensors, nlohmann::json settings) {
  const auto& tokenizer = *model.target_tokenizer;
  ExportedModel out{std::move(tensors), tokenizer.files()};
  const SamplingDefaults& sampling = model.sampling;
  const auto id = [](std::optional<Token> token) { return token ? nlohmann::json(*token) : nullptr; };
  nlohmann::json generation{{"bos_token_id", id(tokenizer.named().bos ? tokenizer.named().bos : sampling.start_token)},
                            {"eos_token_id", id(tokenizer.named().eos)}};
  settings.update(generation);
  settings.update({{"vocab_size", model.config.vocabulary},
                   {"tie_word_embeddings", model.config.tie_output},
                   {"torch_dtype", "float32"}});
  if (!sampling.end_tokens.empty()) generation["eos_token_id"] = sampling.end_tokens;
  generation["repetition_penalty"] = as_decimal(sampling.repetition_penalty);
  if (sampling.no_repeat_ngram > 0) generation["no_repeat_ngram_size"] = sampling.no_repeat_ngram;
  if (sampling.max_length > 0) generation["max_new_tokens"] = sampling.max_length;
  if (sampling.min_length > 0) generation["min_new_tokens"] = sampling.min_length;
  if (sampling.temperature > 0 && !sampling.exports_greedy) {
    if (sampling.min_p > 0) generation["min_p"] = as_decimal(sampling.min_p);
    generation.update({{"do_sample", true},
                       {"temperature", as_decimal(sampling.temperature)},
                       {"top_k", sampling.top_k},
                       {"top_p", as_decimal(sampling.top_p)}});
  }
  out.files["config.json"] = pretty_json(settings);
  out.files["generation_config.json"] = pretty_json(generation);
  return out;
}

ExportedModel export_like_marian(const StoredModel& model, WeightMap tensors, nlohmann::json settings) {
  const ModelConfig& config = model.config;
  check_expressible(
      model, config.heads * config.head_size() == config.width
                 ? ""
                 : fmt::format("\n  {} heads of size {} do not make up its width of {}; train without --head-dim",
                               config.heads, config.head_size(), config.width));
  // These formats have a table of positions even where heed computes them.
  const int positions = config.positions != Positions::sinusoidal
                            ? config.max_positions
                            : std::max({512, model.generation.max_source_length, model.generation.max_length + 1});
  const JointVocabulary vocabulary(model, positions);
  JointTables tables = joint_tables(model, vocabulary, settings.contains("share_encoder_decoder_embeddings"));
  tables.tensors.merge(tensors);

  const auto id_of = [&](Token token) { return vocabulary.id_of(token); };
  const SpecialTokens special = model.target_tokenizer->special();
  const Token padding = vocabulary.padding;
  nlohmann::json generation{{"pad_token_id", padding},
                            {"decoder_start_token_id", config.start_token ? id_of(*config.start_token) : padding},
                            {"bos_token_id", special.start ? nlohmann::json(id_of(*special.start)) : nullptr},
                            {"eos_token_id", id_of(special.end)}};
  settings.update(generation);
  settings.update({{"is_encoder_decoder", true},
                   {"vocab_size", vocabulary.target_tokens.size()},
                   {"decoder_vocab_size", vocabulary.target_tokens.size()},
                   {"d_model", config.width},
                   {"encoder_layers", config.encoder_layers},
                   {"decoder_layers", config.layers},
                   {"activation_function", activation_name(config.activation)},
                   {"scale_embedding", config.scale_embeddings},
                   {"tie_word_embeddings", tables.tied},
                   {"max_position_embeddings", positions},
                   // CTranslate2's converter reads these two.
                   {"normalize_before", config.norm == NormPlacement::pre},
                   {"normalize_embedding", config.embedding_norm}});
  settings["encoder_ffn_dim"] = settings["decoder_ffn_dim"] = config.feed_forward;
  settings["encoder_attention_heads"] = settings["decoder_attention_heads"] = config.heads;
  if (!model.generation.prefix.empty()) settings["prefix"] = model.generation.prefix;

  std::vector<Tokens> banned{{padding}};
  for (const Token token : model.generation.suppressed) {
    if (id_of(token) != padding) banned.push_back({id_of(token)});
  }
  generation["bad_words_ids"] = banned;
  generation["forced_eos_token_id"] = nullptr;
  generation.update(generation_settings(model.generation, positions, id_of));
  settings["forced_eos_token_id"] = generation["forced_eos_token_id"];

  ExportedModel out{std::move(tables.tensors), vocabulary.files};
  if (const std::string& source = model.source_tokenizer->language(); !source.empty()) {
    out.files.merge(model.source_tokenizer->files());
    std::string& file = out.files["tokenizer_config.json"];
    nlohmann::json own = parse_json(file.empty() ? "{}" : file);
    own.update({{"src_lang", source}, {"tgt_lang", model.target_tokenizer->language()}});
    file = pretty_json(own);
  }
  out.files["config.json"] = pretty_json(settings);
  out.files["generation_config.json"] = pretty_json(generation);
  return out;
}

}  // namespace heed
