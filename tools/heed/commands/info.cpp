#include <fmt/core.h>

#include <algorithm>

#include "device/cpu/machine.hpp"
#include "device/cpu/thread_pool.hpp"
#include "device/gpus.hpp"
#include "options/command.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "store/description.hpp"
#include "store/model_folder.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "train/history.hpp"

namespace heed::cli {
namespace {

void row(std::string_view label, std::string_view value) { print(fmt::format("{:<17}{}\n", label, printable(value))); }

void print_machine(int threads) {
  const auto machine = describe_machine();
  row("version", "heed " HEED_RELEASE);
  row("instruction set", machine.instruction_set);
  row("BLAS", machine.blas);
  row("threads", std::to_string(threads > 0 ? threads : available_threads()));
  row("devices", "cpu, which is the default");
  try {
    for (const detail::GpuInfo& gpu : list_gpus()) row("", fmt::format("cuda:{}: {}", gpu.number, describe_gpu(gpu)));
  } catch (const Error& reason) {
    row("", fmt::format("no cuda: {}", reason.what()));
  }
}

/// The key of an encoder's main score, or nothing.
std::string label_metric(const Scores& scores) {
  for (const char* key : {"f1", "micro_f1", "spearman", "accuracy"}) {
    if (scores.metrics.contains(key)) return key;
  }
  return "";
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
  const auto in_words = [](const Scores& scores) {
    if (const std::string key = label_metric(scores); !key.empty())
      return fmt::format("loss {:.3f}, {} {:.4g} at step {}", scores.loss, key, scores.metric(key), scores.step);
    if (!scores.metrics.contains("bleu"))
      return fmt::format("loss {:.3f}, {:.3f} bits a byte at step {}", scores.loss, scores.metric("bits_per_byte"),
                         scores.step);
    return fmt::format("BLEU {:.2f}, loss {:.3f}, exact match {:.1f}% at step {}", scores.metric("bleu"), scores.loss,
                       scores.metric("exact_match"), scores.step);
  };
  const auto merit = [](const Scores& scores) {
    return std::pair(scores.metric("bleu") + scores.metric(label_metric(scores)), -scores.loss);
  };
  row("best validation", in_words(*std::ranges::max_element(all, {}, merit)));
  row("last validation", in_words(all.back()));
}

void run_info(const Arguments& arguments) {
  if (!arguments.has("model")) return print_machine(arguments.threads());
  const StoredModel model = open_model(arguments.text("model"));
  for (const auto& [name, tensor] : model.weights) tensor.read();
  for (const auto& [label, value] : describe(model)) row(label, value);
  print_history(read_history(model.folder / "log.jsonl"));
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe a model, or this build and machine",
          .usage = {"[--model MODEL]"},
          .description =
              "With --model, checks that the model opens and prints its shape, parameters, tokenizer, search defaults "
              "and training history. Without, prints the version, instruction set, BLAS kernel, threads and devices.",
          .options = {model_option()},
          .examples = {{"Describe a model", "heed info --model demo"}, {"For a bug report", "heed info"}},
          .run = run_info};
}

}  // namespace heed::cli
