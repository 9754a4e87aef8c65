#include "store/arch/generation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"

namespace heed {
namespace {

/// What changes the text in `transformers` and not in heed, each with the value that changes nothing.
constexpr std::array<std::pair<const char*, std::string_view>, 22> unobeyed_settings{
    {{"do_sample", "false"},
     {"num_beam_groups", "1"},
     {"diversity_penalty", "0"},
     {"penalty_alpha", "0"},
     {"encoder_repetition_penalty", "1"},
     {"encoder_no_repeat_ngram_size", "0"},
     {"guidance_scale", "1"},
     {"begin_suppress_tokens", "[]"},
     {"forced_decoder_ids", "[]"},
     {"force_words_ids", "[]"},
     {"sequence_bias", "[]"},
     {"exponential_decay_length_penalty", "[]"},
     {"stop_strings", "[]"},
     {"constraints", "[]"},
     {"dola_layers", "[]"},
     {"watermarking_config", "{}"},
     {"token_healing", "false"},
     {"max_time", ""},
     {"typical_p", "1"},
     {"epsilon_cutoff", "0"},
     {"eta_cutoff", "0"},
     {"top_h", ""}}};

/// A setting that is one token or a list of them.
Tokens token_list(const JsonObject& json, const std::string& key) {
  if (!json.has(key)) return {};
  return json.text_of(key).starts_with('[') ? json.get<Tokens>(key) : Tokens{json.get<Token>(key)};
}

std::vector<std::string> unobeyed(const JsonObject& json) {
  std::vector<std::string> names;
  for (const auto& [key, neutral] : unobeyed_settings)
    if (json.has(key) && json.text_of(key) != neutral && json.text_of(key) != std::string(neutral) + ".0")
      names.emplace_back(key);
  return names;
}

/// Returns the names of the settings that heed does not obey.
std::vector<std::string> take_settings(const JsonObject& json, StoredModel& model) {
  std::vector<std::string> ignored = unobeyed(json);
  GenerationDefaults& generation = model.generation;
  generation.beam = json.get("num_beams", 1);
  generation.length_penalty = json.get("length_penalty", 1.0F);
  // Their `max_length` and `min_length` count the start token.
  generation.max_length = json.get("max_new_tokens", std::max(json.get("max_length", 1), 1) - 1);
  generation.min_length = json.get("min_new_tokens", std::max(json.get("min_length", 1), 1) - 1);
  generation.no_repeat_ngram = json.get("no_repeat_ngram_size", 0);
  generation.repetition_penalty = json.get("repetition_penalty", 1.0F);
  generation.end_tokens = token_list(json, "eos_token_id");
  if (json.has("decoder_start_token_id")) model.config.start_token = json.get<Token>("decoder_start_token_id");
  if (json.has("forced_bos_token_id")) generation.first_token = json.get<Token>("forced_bos_token_id");
  if (const Tokens last = token_list(json, "forced_eos_token_id"); !last.empty())
    generation.last_token = std::ranges::min(last);

  generation.suppressed = json.get<Tokens>("suppress_tokens", {});
  const auto phrases = json.get<std::vector<Tokens>>("bad_words_ids", {});
  for (const Tokens& phrase : phrases)
    if (phrase.size() == 1) generation.suppressed.push_back(phrase.front());
  std::erase_if(generation.suppressed, [&](Token token) { return token < 0 || token >= model.config.vocabulary; });
  if (std::ranges::any_of(phrases, [](const Tokens& phrase) { return phrase.size() > 1; }))
    ignored.emplace_back("bad_words_ids of several tokens");
  return ignored;
}

/// The same for a decoder. One that does not ask to be sampled from gets heed's own defaults.
std::vector<std::string> take_sampling(const JsonObject& json, StoredModel& model) {
  SamplingDefaults& sampling = model.sampling;
  if (json.get("do_sample", false)) {
    sampling.temperature = json.get("temperature", 1.0F);
    sampling.top_k = json.get("top_k", 50);
    sampling.top_p = json.get("top_p", 1.0F);
    sampling.min_p = json.get("min_p", 0.0F);
  }
  sampling.exports_greedy = !json.get("do_sample", false);
  sampling.no_repeat_ngram = json.get("no_repeat_ngram_size", 0);
  sampling.repetition_penalty = json.get("repetition_penalty", 1.0F);
  sampling.max_length = json.get("max_new_tokens", 0);
  sampling.min_length = json.get("min_new_tokens", 0);
  sampling.end_tokens = token_list(json, "eos_token_id");
  std::erase_if(sampling.end_tokens, [&](Token token) { return token >= model.config.vocabulary; });
  validate(sampling, model.config);
  std::vector<std::string> ignored = unobeyed(json);
  std::erase(ignored, "do_sample");
  if (json.get("num_beams", 1) > 1) ignored.emplace_back("num_beams");
  if (json.get("min_length", 0) > 0) ignored.emplace_back("min_length");
  if (sampling.exports_greedy && json.get("min_p", 0.0F) > 0) ignored.emplace_back("min_p without do_sample");
  for (const char* key : {"suppress_tokens", "bad_words_ids", "forced_bos_token_id", "forced_eos_token_id"})
    if (json.has(key) && json.text_of(key) != "[]") ignored.emplace_back(key);
  return ignored;
}

}  // namespace

void read_generation(const JsonObject& json, StoredModel& model) {
  std::error_code error;
  const bool apart = std::filesystem::exists(model.folder / "generation_config.json", error);
  const std::filesystem::path file = model.folder / (apart ? "generation_config.json" : "config.json");
  const JsonObject settings = apart ? JsonObject::read(file) : json;
  const bool one_stack = model.config.family == Family::decoder;
  with_context(file, [&] {
    std::string names;
    for (const std::string& name : (one_stack ? take_sampling : take_settings)(settings, model))
      names += (names.empty() ? "" : ", ") + name;
    if (!names.empty())
      model.warnings.push_back(fmt::format(
          "{}: heed does not apply {}, so its text may differ from that of transformers", file.string(), names));
    validate(model.config);
    validate(model.generation, model.config);
  });
  if (one_stack) {
    for (const JsonObject& each : {settings, json}) {
      const Token start = with_context(model.folder, [&] { return each.get("bos_token_id", -1); });
      if (start >= 0 && start < model.config.vocabulary) model.sampling.start_token = start;
    }
    return;
  }
  with_context(model.folder / "config.json", [&] {
    const int usual = model.config.positions == Positions::relative ? 512 : 1024;
    const auto purpose = json.get<std::string>(purpose_key, model.format == "marian" ? "translation" : "other");
    model.generation.purpose = purpose == "translation" ? Purpose::translation : Purpose::other;
    model.generation.prefix = json.get<std::string>("prefix", "");
    model.generation.max_source_length = json.get("max_position_embeddings", json.get("n_positions", usual));
    validate(model.generation, model.config);
  });
}

nlohmann::json generation_settings(const GenerationDefaults& generation, int default_max_length,
                                   const std::function<Token(Token)>& exported_id) {
  nlohmann::json json{{"num_beams", generation.beam},
                      {"length_penalty", as_decimal(generation.length_penalty)},
                      {"max_length", generation.max_length > 0 ? generation.max_length + 1 : default_max_length}};
  if (generation.min_length > 0) json["min_length"] = generation.min_length + 1;
  if (generation.no_repeat_ngram > 0) json["no_repeat_ngram_size"] = generation.no_repeat_ngram;
  if (generation.repetition_penalty != 1) json["repetition_penalty"] = as_decimal(generation.repetition_penalty);
  if (generation.first_token) json["forced_bos_token_id"] = exported_id(*generation.first_token);
  if (generation.last_token) json["forced_eos_token_id"] = exported_id(*generation.last_token);
  for (const Token token : generation.end_tokens) json["eos_token_id"].push_back(exported_id(token));
  if (generation.end_tokens.size() == 1) json["eos_token_id"] = exported_id(generation.end_tokens.front());
  return json;
}

}  // namespace heed
