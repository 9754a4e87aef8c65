#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "device/cpu/machine.hpp"
#include "device/cpu/thread_pool.hpp"
#include "model/summary.hpp"
#include "options/command.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "store/heed_config.hpp"
#include "store/model_folder.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "tokenize/pipeline/pipeline.hpp"
#include "train/history.hpp"

namespace heed::cli {
namespace {

void row(std::string_view label, std::string_view value) { print(fmt::format("{:<17}{}\n", label, printable(value))); }

std::string grouped(std::int64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

void print_machine(int threads) {
  const auto machine = describe_machine();
  row("version", "heed " HEED_RELEASE);
  row("instruction set", machine.instruction_set);
  row("BLAS", machine.blas);
  row("threads", std::to_string(threads > 0 ? threads : available_threads()));
}

void print_shape(const ModelConfig& config) {
  const nlohmann::json names = to_json(config);
  const auto name = [&](const char* key) { return names.at(key).get<std::string>(); };
  row("parameters", grouped(parameter_count(config)));
  const bool two_sides = config.family == Family::encoder_decoder;
  row("layers", two_sides ? fmt::format("{} encoder, {} decoder", config.encoder_layers, config.layers)
                          : fmt::format("{} {}", config.layers, name("family")));
  if (config.head != EncoderHead::none) row("predicts", name("head"));
  row("width", std::to_string(config.width));
  row("heads",
      fmt::format(
          "{} of size {}{}", config.heads, config.head_size(),
          config.key_heads() < config.heads ? fmt::format(", with {} for keys and values", config.kv_heads) : ""));
  row("feed-forward", fmt::format("{}, {}{}", config.feed_forward, config.gated ? "gated " : "", name("activation")));
  row("norm", fmt::format("{} ({})", name("norm"), name("norm_kind")));
  row("positions", name("positions"));
  row("embeddings", fmt::format("{}, output {}",
                                !two_sides                ? "one table"
                                : config.share_embeddings ? "shared"
                                                          : "one table for each side",
                                config.tie_output ? "tied" : "untied"));
}

void print_one_stack_settings(const StoredModel& model) {
  const auto& tokenizer = dynamic_cast<const PipelineTokenizer&>(*model.target_tokenizer);
  row("tokenizer", fmt::format("{}, {} tokens", tokenizer.model_name(), grouped(tokenizer.size())));
  row("context", fmt::format("{} tokens", grouped(model.config.max_positions)));
  if (!model.labels.empty()) row("classes", fmt::format("{}", fmt::join(model.labels, ", ")));
  if (model.config.family != Family::decoder) return;
  const SamplingDefaults& sampling = model.sampling;
  row("sampling",
      fmt::format("temperature {}, top-k {}, top-p {}", sampling.temperature, sampling.top_k, sampling.top_p));
  row("chat template", tokenizer.chat_template().empty() ? "no" : "yes");
}

void print_text_settings(const StoredModel& model) {
  const auto describe = [](const TokenizerBase& tokenizer) {
    return fmt::format("{}, {} tokens", tokenizer_name(tokenizer.kind()), grouped(tokenizer.size()));
  };
  if (model.source_tokenizer == model.target_tokenizer) {
    row("tokenizer", describe(*model.source_tokenizer) + ", for both sides");
  } else {
    row("source tokenizer", describe(*model.source_tokenizer));
    row("target tokenizer", describe(*model.target_tokenizer));
  }
  const GenerationDefaults& generation = model.generation;
  row("search", fmt::format("beam {}, length penalty {}", generation.beam, generation.length_penalty));
  row("longest input", fmt::format("{} tokens", generation.max_source_length));
  if (generation.max_length > 0) row("longest output", fmt::format("{} tokens", generation.max_length));
  if (!generation.prefix.empty()) row("prefix", fmt::format("\"{}\"", generation.prefix));
}

void print_history(const std::vector<LogLine>& lines) {
  if (lines.empty()) return row("training", "no history in this folder");
  const LogLine& last = lines.back();
  row("training", fmt::format("{} steps, {:.1f} epochs, {} target tokens in {}", grouped(last.step), last.epoch,
                              grouped(last.target_tokens), format_duration(last.seconds)));
  row("training loss", fmt::format("{:.3f} at step {}, {:.3f} at step {}", lines.front().loss, lines.front().step,
                                   last.loss, last.step));
  std::vector<Scores> all;
  for (const LogLine& line : lines) {
    if (line.validation) all.push_back(*line.validation);
  }
  if (all.empty()) return;
  const auto describe = [](const Scores& scores) {
    if (!scores.metrics.contains("bleu"))
      return fmt::format("loss {:.3f}, {:.3f} bits a byte at step {}", scores.loss, scores.metric("bits_per_byte"),
                         scores.step);
    return fmt::format("BLEU {:.2f}, loss {:.3f}, exact match {:.1f}% at step {}", scores.metric("bleu"), scores.loss,
                       scores.metric("exact_match"), scores.step);
  };
  const auto merit = [](const Scores& scores) { return std::pair(scores.metric("bleu"), -scores.loss); };
  row("best validation", describe(*std::ranges::max_element(all, {}, merit)));
  row("last validation", describe(all.back()));
}

void run_info(const Arguments& arguments) {
  if (!arguments.has("model")) return print_machine(arguments.threads());
  const StoredModel model = open_model(arguments.text("model"));
  for (const auto& [name, tensor] : model.weights) tensor.read();
  row("folder", model.folder.string());
  row("format", model.format);
  print_shape(model.config);
  model.config.family == Family::encoder_decoder ? print_text_settings(model) : print_one_stack_settings(model);
  print_history(read_history(model.folder / "log.jsonl"));
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe a model, or this build and machine",
          .usage = {"[--model MODEL]"},
          .description =
              "With --model, checks that the model opens and prints its shape, parameters, tokenizer, search defaults "
              "and training history. Without, prints the version, instruction set, BLAS kernel and threads.",
          .options = {model_option()},
          .examples = {{"Describe a model", "heed info --model demo"}, {"For a bug report", "heed info"}},
          .run = run_info};
}

}  // namespace heed::cli
