// Everything that can be chosen about a training run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace heed {

/// A member is empty until someone chooses it: a flag first, then `--config`, a resumed run, and last the defaults.
/// `setting_table` says what each means.
struct TrainSettings {
  using Text = std::optional<std::string>;
  using Count = std::optional<std::int64_t>;
  using Real = std::optional<double>;
  using Switch = std::optional<bool>;
  using List = std::optional<std::vector<std::string>>;

  Text source, target, data, columns, valid_source, valid_target, valid_data, encoding, prefix, cache;
  List text, valid_text;
  Switch demo;
  Count holdout, max_length, context;

  Text tokenizer, source_tokenizer, target_tokenizer;
  Count vocab_size, vocab_sample, min_frequency;
  Switch vocab_from_valid, separate_vocab;

  Text init, preset, blocks, norm, activation;
  Count layers, encoder_layers, decoder_layers, width, feed_forward, heads, kv_heads, head_dim;
  Switch separate_embeddings, untied_output;

  Count steps, epochs, patience, pause_at;
  Real minutes;

  Text optimizer, schedule, precision;
  Count batch_tokens, warmup, average, seed;
  Real learning_rate, weight_decay, clip_norm, beta1, beta2;
  Real dropout, token_dropout, r_drop, bidirectional, label_smoothing;

  Text out, keep, bleu_tokenize, config;
  Count valid_every, save_every, log_every, samples;
  Switch resume;
};

/// Chooses `value` unless a choice has been made.
template <class T, class U>
void suggest(std::optional<T>& setting, const U& value) {
  if (!setting) setting = static_cast<T>(value);
}

/// What a setting decides, and so whether it may change when a run resumes.
enum class Role {
  training_text,    ///< compared by content
  validation_text,  ///< likewise
  shape,            ///< fixed, and with `--init` fixed by that model
  identity,         ///< fixed
  budget,           ///< may change; a run has one of them
  recipe,           ///< may change
  call,             ///< about this call alone, or short for other settings: never saved
};

struct SettingInfo {
  template <class T>
  using Member = std::optional<T> TrainSettings::*;

  std::string_view name;  ///< the flag without its dashes, and the key in a settings file
  std::variant<Member<std::string>, Member<std::int64_t>, Member<double>, Member<bool>,
               Member<std::vector<std::string>>>
      member;
  Role role;
  std::string_view value;  ///< a placeholder such as `FILE`, or choices such as `pre|post`; empty for a switch
  std::string_view help;
  double least = 0;
  double most = 1e9;

  bool is_list() const { return std::holds_alternative<Member<std::vector<std::string>>>(member); }
  bool has_choices() const { return value.find('|') != std::string_view::npos; }
};

struct SettingGroup {
  std::string_view title;
  std::vector<SettingInfo> settings;
};

std::span<const SettingGroup> setting_table();

// All of these throw UsageError for what cannot work.

/// Sets a value as it was typed after its flag, or adds it to a list.
void assign(TrainSettings& settings, const SettingInfo& info, std::string_view text);

/// A JSON object with the flags' names as keys. `origin` names it in messages.
TrainSettings parse_settings(std::string_view json, std::string_view origin);
std::string settings_json(const TrainSettings& settings);

/// The flags over the file that `--config` names, with shorthands such as `--preset` spelled out and paths absolute.
TrainSettings with_config_file(TrainSettings flags);

/// Gives the saved settings of a run from before `--optimizer` and `--precision` the values that it ran with.
void complete_saved(TrainSettings& saved);

/// Fills what is still open from `earlier`, except where `settings` has another budget or another kind of data.
void inherit(TrainSettings& settings, TrainSettings earlier);

/// Each choice in that role that departs from `earlier`, as "--width was 128 and is now 256".
std::vector<std::string> changes(const TrainSettings& settings, const TrainSettings& earlier, Role role);

/// A shorthand such as `--layers` stands for both stacks. This takes back what it said of the encoder.
void keep_to_decoder(TrainSettings& settings);

/// These check that the choices name data, suit the task and do not contradict each other.
void check_for_pairs(const TrainSettings& settings);
void check_for_text(TrainSettings& settings);

}  // namespace heed
