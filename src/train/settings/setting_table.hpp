// The one list of training settings, from which flags, settings files and the checks on resuming all follow.
#pragma once

#include <span>
#include <string_view>

namespace heed {

/// A set of tasks, with a bit for each.
using Tasks = unsigned;

enum class SettingType { flag, integer, number, text, list };

/// What a setting decides, and so whether it may change when a run resumes.
enum class Role {
  training_text,    ///< the files may move, as their content is compared
  validation_text,  ///< likewise
  shape,            ///< fixed, and with `--init` fixed by that model
  identity,         ///< fixed
  budget,           ///< may change; a run has exactly one of these settings
  recipe,           ///< may change
  call,             ///< about this call alone, or a shorthand for other settings, and so never saved
};

struct SettingInfo {
  std::string_view name;  ///< the flag without its dashes, and the key in a settings file
  Tasks tasks;            ///< those that take it
  SettingType type;
  Role role;
  /// A placeholder such as `FILE`, or choices such as `pre|post`; empty for a flag. An enum that stands for the choices
  /// has its enumerators in the same order.
  std::string_view value;
  std::string_view help;
  double least = 0;
  double most = 1e9;

  constexpr bool has_choices() const { return value.find('|') != std::string_view::npos; }
};

struct SettingGroup {
  std::string_view title;
  std::span<const SettingInfo> settings;
};

namespace setting_rows {

using enum SettingType;
using enum Role;

inline constexpr Tasks translation = 1U << 0U;
inline constexpr Tasks language = 1U << 1U;
inline constexpr Tasks encoder = 1U << 2U;
inline constexpr Tasks generative = translation | language;
inline constexpr Tasks any_task = ~0U;

inline constexpr std::string_view tokenizers = "word|char|bpe|unigram";
inline constexpr double below_one = 0.999999;

inline constexpr SettingInfo data[] = {
    {"text", language, list, training_text, "FILE",
     "Train a language model on this text, table, JSON, chat file or folder; repeat it for more"},
    {"valid-text", language, list, validation_text, "FILE",
     "Text to validate on (default: parts from all over --text)"},
    {"source", translation, text, training_text, "FILE", "Sentences to translate from, one a line"},
    {"target", translation, text, training_text, "FILE", "Their translations, line for line"},
    {"data", any_task, list, training_text, "FILE",
     "Both in one file: a table, JSON, TMX, XLIFF or PO; or with --init labelled texts, tags, pairs or conversations; "
     "repeat it for more"},
    {"columns", any_task, text, training_text, "A,B",
     "Its source and target, its TEXT[,TEXT],LABEL, or the one column of --text, by name or number from 1; 0 for plain "
     "text"},
    {"task", encoder, text, identity, "classify|regress|tag|embed|answer",
     "What an encoder learns (default: detected from the columns)"},
    {"encoding", any_task, text, training_text, "NAME", "Encoding of files that are not UTF-8"},
    {"prefix", translation, text, identity, "TEXT",
     "Put this before every source, and save it with the model (default: that of --init)"},
    {"source-language", translation, text, identity, "CODE",
     "For a multilingual --init, such as NLLB, the code of the sources"},
    {"target-language", translation, text, identity, "CODE", "That of the targets; both are saved with the model"},
    {"valid-source", translation, text, validation_text, "FILE", "Sentences to validate on"},
    {"valid-target", translation, text, validation_text, "FILE", "Their translations"},
    {"valid-data", any_task, list, validation_text, "FILE", "A file like --data to validate on"},
    {"holdout", any_task, integer, identity, "N",
     "Rows to set aside if no validation files are given (default: 5%, at most 1000), or bytes of --text (default: "
     "10%, at most 200000)"},
    {"max-length", translation, integer, identity, "N",
     "Skip pairs with more tokens on a side (default: 256, or what fits longer pairs)", 2, 4096},
    {"allow-shifted", translation, flag, recipe, "", "Train even if the lines of the two sides seem to be shifted"},
    {"cache", generative, text, call, "DIR",
     "Folder for the tokenized text (default: ~/.cache/heed, if the text is large)"},
    {"demo", translation, flag, identity, "", "Train on a synthetic English-German corpus; needs no files"},
};

inline constexpr SettingInfo vocabulary[] = {
    {"tokenizer", generative, text, call, tokenizers,
     "How text is cut into tokens (default: bpe, or char for a word list or a small --text)"},
    {"source-tokenizer", translation, text, shape, tokenizers, "The same for the source alone"},
    {"target-tokenizer", generative, text, shape, tokenizers, "The same for the target alone"},
    {"vocab-size", generative, integer, shape, "N",
     "Maximum vocabulary size (default: for subwords the alphabet plus 8 times the square root of the word count, at "
     "most 32000 more)",
     1, 4e6},
    {"byte-fallback", language, flag, shape, "",
     "Let char spell unseen characters in bytes (default: on, unless --tokenizer is given)"},
    {"vocab-sample", translation, integer, shape, "N",
     "Pairs to learn it from (default: 200000, or 50000 for subwords on over 100000 pairs)", 1},
    {"min-frequency", translation, integer, shape, "N", "Rarer words become the unknown token (default: 2)", 1},
    {"vocab-from-valid", translation, flag, shape, "", "Count the vocabulary on the validation text too"},
    {"separate-vocab", translation, flag, shape, "", "One vocabulary for each side, in place of a joint one"},
};

inline constexpr SettingInfo model[] = {
    {"init", any_task, text, identity, "MODEL", "Fine-tune this heed or Hugging Face model"},
    {"lora", any_task, integer, identity, "RANK", "Freeze that model, and train low-rank adapters on its linear maps",
     1, 4096},
    {"lora-alpha", any_task, number, identity, "X",
     "The adapters are scaled by this over the rank (default: twice the rank)", 1e-6, 1e6},
    {"base-precision", any_task, text, identity, "stored|int8",
     "Of the frozen weights while they are adapted (default: stored)"},
    {"preset", generative, text, call, "tiny|small|base|big",
     "Sets the sizes below (default: tiny, or larger if the budget and the data allow)"},
    {"layers", generative, integer, call, "N", "Layers in the encoder, and in the decoder", 1, 256},
    {"encoder-layers", translation, integer, shape, "N", "Layers in the encoder", 1, 256},
    {"decoder-layers", generative, integer, shape, "N", "Layers in the decoder", 1, 256},
    {"width", generative, integer, shape, "N", "Size of a token's vector (d_model)", 2},
    {"feed-forward", generative, integer, shape, "N", "Inner size of the feed-forward layers", 1},
    {"heads", generative, integer, shape, "N", "Attention heads in a layer", 1},
    {"kv-heads", language, integer, shape, "N", "Heads of keys and values in a language model (default: --heads)", 1},
    {"context", language | encoder, integer, identity, "N",
     "Context length in tokens (default: the power of two nearest the width; with --init, 256 or an encoder's own)", 2,
     1 << 20},
    {"head-dim", generative, integer, shape, "N", "Size of a head (default: width / heads)", 1},
    {"blocks", translation, text, shape, "t5|original",
     "A translator's kind of layers (default: t5, or original with --norm, --activation or --separate-*)"},
    {"norm", translation, text, shape, "pre|post",
     "In original blocks, norms before or after the residual (default: pre)"},
    {"activation", translation, text, shape, "relu|swish|gelu",
     "Of the feed-forward layers (default: swish in t5 blocks, else relu)"},
    {"separate-embeddings", translation, flag, shape, "", "One embedding table for each side"},
    {"untied-output", generative, flag, shape, "", "Give the output layer weights of its own"},
};

inline constexpr SettingInfo run_length[] = {
    {"epochs", any_task, integer, budget, "N",
     "Passes over the data (default: from 100 for a small corpus to 2 for a large one; 1 to 30 for --text, 1 to 10 for "
     "an encoder)",
     1, 1e6},
    {"steps", any_task, integer, budget, "N", "Updates to make, in place of --epochs", 1},
    {"minutes", any_task, number, budget, "N", "Time to train for, in place of --epochs", 1e-4, 1e6},
    {"patience", any_task, integer, recipe, "N", "Stop after N validations without a better model (default: 0, never)"},
    {"pause-at", any_task, integer, call, "STEP", "Save and stop after this step, to go on with --resume", 1},
};

inline constexpr SettingInfo optimizer[] = {
    {"optimizer", any_task, text, identity, "adamw|muon",
     "Default: muon for a new model, but adamw for a translator with a --learning-rate or small batches"},
    {"batch-tokens", any_task, integer, identity, "N",
     "Target tokens in one update (default: 256 to 8192, or 512 to 65536 for --text, growing with the budget)", 1},
    {"learning-rate", any_task, number, recipe, "X",
     "Peak learning rate (default: about 0.02 for Muon and 0.004 for AdamW; lower for wide models and --init)", 0,
     1e38},
    {"warmup", any_task, integer, recipe, "N", "Warm-up steps (default: 2% to 10% of the run, at most 2000)"},
    {"schedule", any_task, text, recipe, "linear|cosine|inverse-sqrt|constant", "After warm-up (default: linear)"},
    {"dropout", any_task, number, recipe, "X", "Dropout rate (default: 0 to 0.3, growing with the epochs)", 0, 0.99},
    {"token-dropout", translation, number, recipe, "X",
     "Rate at which a translator's decoder inputs are dropped (default: 0.6 times --dropout; 0 with --init)", 0, 0.99},
    {"r-drop", translation, number, recipe, "X",
     "Weight of R-Drop, the KL term between two dropout passes; 0 for one pass (default: 2 in a run of over 60 epochs, "
     "else 0)",
     0, 100},
    {"bidirectional", translation, number, recipe, "X",
     "Fraction of the run, from its start, that also trains target to source (default: 0.3 in a run of over 60 epochs, "
     "else 0)",
     0, 1},
    {"label-smoothing", any_task, number, recipe, "X",
     "Label smoothing of the cross entropy (default: 0.1, or 0 for --text and tags)", 0, 0.99},
    {"weight-decay", any_task, number, recipe, "X",
     "Decoupled weight decay (default: 0.1 for --text, up to 0.2 for a translator under Muon, else 0.01)"},
    {"clip-norm", any_task, number, recipe, "X", "Gradient clipping threshold; 0 for no clipping (default: 1)"},
    {"beta1", any_task, number, recipe, "X", "Adam's decay of the mean gradient (default: 0.9)", 0, below_one},
    {"beta2", any_task, number, recipe, "X", "Adam's decay of the mean square (default: 0.98)", 0, below_one},
    {"average", any_task, integer, identity, "N",
     "Horizon in steps of the weights' moving average; 0 for none (default: a twentieth of a translator's run)"},
    {"precision", any_task, text, recipe, "auto|float32|bfloat16|int16",
     "Of the factors in matrix products (default: auto, the fastest on the device)"},
    {"seed", any_task, integer, identity, "N", "Seed of the weights, the data order and dropout (default: 1)", 0, 1e19},
};

inline constexpr SettingInfo output[] = {
    {"out", any_task, text, call, "DIR", "Folder for the model; it must be new or empty"},
    {"resume", any_task, flag, call, "", "Resume from the folder's checkpoint, if it has one"},
    {"config", any_task, text, call, "FILE", "Settings as JSON, such as a model's settings.json; flags win"},
    {"keep", any_task, text, identity, "bleu|exact|loss|last|score",
     "Keep the best model by this, or the last (default: bleu, exact for labels, loss for --text, score for an "
     "encoder)"},
    {"bleu-tokenize", translation, text, identity, "13a|none|char|zh|intl",
     "Words for validation BLEU (default: 13a, or char for targets with few spaces)"},
    {"valid-every", any_task, integer, recipe, "N",
     "Steps between validations (default: enough to train on 30 times the validation text, and at least 100000 tokens)",
     1},
    {"save-every", any_task, integer, recipe, "N", "Steps between checkpoints (default: about every 400000 tokens)", 1},
    {"snapshot-every", any_task, integer, recipe, "N",
     "Also keep the model of every Nth step, in snapshots/ (default: 0, none)", 0},
    {"log-every", any_task, integer, recipe, "N",
     "Steps between lines of log.jsonl (default: 10; 1 in a run of up to 200 steps, 100 above 20000)", 1},
    {"samples", generative, integer, recipe, "N", "Samples to show at each validation (default: 2, or 1 for --text)", 0,
     1000},
};

}  // namespace setting_rows

/// Help and `settings.json` list the settings in this order.
inline constexpr SettingGroup setting_table[] = {
    {"Data", setting_rows::data},         {"Vocabulary", setting_rows::vocabulary}, {"Model", setting_rows::model},
    {"Budget", setting_rows::run_length}, {"Optimizer", setting_rows::optimizer},   {"Output", setting_rows::output},
};

/// Null if there is no such setting.
constexpr const SettingInfo* find_setting(std::string_view name) {
  for (const SettingGroup& group : setting_table) {
    for (const SettingInfo& info : group.settings) {
      if (info.name == name) return &info;
    }
  }
  return nullptr;
}

}  // namespace heed
