// The one list of training settings, from which flags, settings files and the checks on resuming all follow.
#include "train/settings/settings.hpp"

namespace heed {
namespace {

using S = TrainSettings;
using enum Role;

constexpr std::string_view tokenizers = "word|char|bpe|unigram";

std::vector<SettingInfo> data_settings() {
  return {
      {"text", &S::text, training_text, "FILE", "Train a language model on this file or folder; repeat it for more"},
      {"valid-text", &S::valid_text, validation_text, "FILE", "Text to validate on (default: the end of --text)"},
      {"source", &S::source, training_text, "FILE", "Sentences to translate from, one a line"},
      {"target", &S::target, training_text, "FILE", "Their translations, line for line"},
      {"data", &S::data, training_text, "FILE", "Both in one file: a table, JSON, TMX, XLIFF or PO"},
      {"columns", &S::columns, training_text, "A,B",
       "Its source and target columns, or the one of --text, by name or number from 1"},
      {"encoding", &S::encoding, training_text, "NAME", "Encoding of files that are not UTF-8"},
      {"prefix", &S::prefix, identity, "TEXT",
       "Put this before every source, and save it with the model (default: that of --init)"},
      {"valid-source", &S::valid_source, validation_text, "FILE", "Sentences to validate on"},
      {"valid-target", &S::valid_target, validation_text, "FILE", "Their translations"},
      {"valid-data", &S::valid_data, validation_text, "FILE", "Both in one table"},
      {"holdout", &S::holdout, identity, "N",
       "Pairs to set aside if no validation files are given (default: 5%, at most 1000), or bytes of --text (default: "
       "10%, at most 200000)"},
      {"max-length", &S::max_length, identity, "N", "Skip pairs with more tokens on a side (default: 256)", 2, 4096},
      {"cache", &S::cache, call, "DIR", "Folder for the tokenized text (default: ~/.cache/heed, if the text is large)"},
      {"demo", &S::demo, identity, "", "Train on a synthetic English-German corpus; needs no files"},
  };
}

std::vector<SettingInfo> vocabulary_settings() {
  return {
      {"tokenizer", &S::tokenizer, call, tokenizers,
       "How text is cut into tokens (default: bpe, or char for a word list or a small --text)"},
      {"source-tokenizer", &S::source_tokenizer, shape, tokenizers, "The same for the source alone"},
      {"target-tokenizer", &S::target_tokenizer, shape, tokenizers, "The same for the target alone"},
      {"vocab-size", &S::vocab_size, shape, "N", "Most tokens in a vocabulary (default: by the amount of text)", 1,
       4e6},
      {"vocab-sample", &S::vocab_sample, shape, "N",
       "Most pairs to learn it from (default: by the tokenizer and the text)", 1},
      {"min-frequency", &S::min_frequency, shape, "N", "Rarer words become the unknown token (default: 2)", 1},
      {"vocab-from-valid", &S::vocab_from_valid, shape, "", "Count the vocabulary on the validation text too"},
      {"separate-vocab", &S::separate_vocab, shape, "", "One vocabulary for each side, in place of a joint one"},
  };
}

std::vector<SettingInfo> model_settings() {
  return {
      {"init", &S::init, identity, "MODEL", "Fine-tune this heed or Hugging Face model"},
      {"preset", &S::preset, call, "tiny|small|base|big",
       "Sets the sizes below (default: tiny, or for --text by the budget)"},
      {"layers", &S::layers, call, "N", "Layers in the encoder, and in the decoder", 1, 256},
      {"encoder-layers", &S::encoder_layers, shape, "N", "Layers in the encoder", 1, 256},
      {"decoder-layers", &S::decoder_layers, shape, "N", "Layers in the decoder", 1, 256},
      {"width", &S::width, shape, "N", "Size of a token's vector (d_model)", 2},
      {"feed-forward", &S::feed_forward, shape, "N", "Inner size of the feed-forward layers", 1},
      {"heads", &S::heads, shape, "N", "Attention heads in a layer", 1},
      {"kv-heads", &S::kv_heads, shape, "N", "Heads of keys and values in a language model (default: --heads)", 1},
      {"context", &S::context, identity, "N", "Tokens that a language model reads at once (default: by its size)", 2,
       1 << 20},
      {"head-dim", &S::head_dim, shape, "N", "Size of a head (default: width / heads)", 1},
      {"blocks", &S::blocks, shape, "t5|original",
       "A translator's kind of layers (default: t5, or original with --norm, --activation or --separate-*)"},
      {"norm", &S::norm, shape, "pre|post", "In original blocks, norms before or after the residual (default: pre)"},
      {"activation", &S::activation, shape, "relu|swish|gelu",
       "Of the feed-forward layers (default: swish in t5 blocks, else relu)"},
      {"separate-embeddings", &S::separate_embeddings, shape, "", "One embedding table for each side"},
      {"untied-output", &S::untied_output, shape, "", "Give the output layer weights of its own"},
  };
}

std::vector<SettingInfo> budget_settings() {
  return {
      {"epochs", &S::epochs, budget, "N", "Passes over the data (default: by its size)", 1, 1e6},
      {"steps", &S::steps, budget, "N", "Updates to make, in place of --epochs", 1},
      {"minutes", &S::minutes, budget, "N", "Time to train for, in place of --epochs", 1e-4, 1e6},
      {"patience", &S::patience, recipe, "N", "Stop after N validations without a better model (default: 0, never)"},
      {"pause-at", &S::pause_at, call, "STEP", "Save and stop after this step, to go on with --resume", 1},
  };
}

std::vector<SettingInfo> optimizer_settings() {
  constexpr double below_one = 0.999999;
  return {
      {"optimizer", &S::optimizer, identity, "adamw|muon",
       "Default: muon for a new model, but adamw for a translator with a --learning-rate or small batches"},
      {"batch-tokens", &S::batch_tokens, identity, "N", "Target tokens in one update (default: by data and budget)", 1},
      {"learning-rate", &S::learning_rate, recipe, "X", "Peak rate (default: by width and batch)", 0, 1e38},
      {"warmup", &S::warmup, recipe, "N", "Steps to reach the peak (default: by the budget)"},
      {"schedule", &S::schedule, recipe, "linear|cosine|inverse-sqrt|constant", "After warm-up (default: linear)"},
      {"dropout", &S::dropout, recipe, "X", "Share of activations to drop (default: by the epochs)", 0, 0.99},
      {"token-dropout", &S::token_dropout, recipe, "X",
       "Share of a translator's target tokens to blank in its input (default: by --dropout)", 0, 0.99},
      {"r-drop", &S::r_drop, recipe, "X",
       "Pass each pair twice, and tie the two outputs with this weight; 0 for one pass (default: by the epochs)", 0,
       100},
      {"bidirectional", &S::bidirectional, recipe, "X",
       "Share of the run, from its start, that also learns target to source (default: by the epochs)", 0, 1},
      {"label-smoothing", &S::label_smoothing, recipe, "X",
       "Share spread over all tokens (default: 0.1, or 0 for --text)", 0, 0.99},
      {"weight-decay", &S::weight_decay, recipe, "X", "Decoupled, as in AdamW (default: by optimizer and budget)"},
      {"clip-norm", &S::clip_norm, recipe, "X", "Greatest gradient norm; 0 for no clipping (default: 1)"},
      {"beta1", &S::beta1, recipe, "X", "Adam's decay of the mean gradient (default: 0.9)", 0, below_one},
      {"beta2", &S::beta2, recipe, "X", "Adam's decay of the mean square (default: 0.98)", 0, below_one},
      {"average", &S::average, identity, "N",
       "Average the weights over about N steps; 0 for none (default: by budget)"},
      {"precision", &S::precision, recipe, "auto|float32|bfloat16|int16",
       "Of the factors in matrix products (default: auto, the fastest on this processor)"},
      {"seed", &S::seed, identity, "N", "Seed of the weights, the data order and dropout (default: 1)", 0, 1e19},
  };
}

std::vector<SettingInfo> output_settings() {
  return {
      {"out", &S::out, call, "DIR", "Folder for the model; it must be new or empty"},
      {"resume", &S::resume, call, "", "Go on from the folder's checkpoint, if it has one"},
      {"config", &S::config, call, "FILE", "Settings as JSON, such as a model's settings.json; flags win"},
      {"keep", &S::keep, identity, "bleu|exact|loss|last",
       "Keep the best model by this score, or the last (default: bleu, exact for labels, loss for --text)"},
      {"bleu-tokenize", &S::bleu_tokenize, identity, "13a|none|char|zh|intl",
       "Words for validation BLEU (default: 13a, or char for targets with few spaces)"},
      {"valid-every", &S::valid_every, recipe, "N", "Steps between validations (default: by their cost)", 1},
      {"save-every", &S::save_every, recipe, "N", "Steps between checkpoints (default: by their cost)", 1},
      {"log-every", &S::log_every, recipe, "N", "Steps between lines of log.jsonl (default: by budget)", 1},
      {"samples", &S::samples, recipe, "N", "Samples to show at each validation (default: 2, or 1 for --text)", 0,
       1000},
  };
}

}  // namespace

std::span<const SettingGroup> setting_table() {
  static const std::vector<SettingGroup> table = {
      {"Data", data_settings()},     {"Vocabulary", vocabulary_settings()}, {"Model", model_settings()},
      {"Budget", budget_settings()}, {"Optimizer", optimizer_settings()},   {"Output", output_settings()},
  };
  return table;
}

}  // namespace heed
