#include <fmt/core.h>

#include <csignal>

#include "destination.hpp"
#include "inference/calibration.hpp"
#include "options/command.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "store/arch/architecture.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/model_folder.hpp"
#include "support/interrupts.hpp"

namespace heed::cli {
namespace {

void write_model(const Arguments& arguments, const StoredModel& model) {
  if (arguments.optional_text("format").value_or(output_extension(arguments) == ".gguf" ? "gguf" : "") == "gguf") {
    const std::string& precision = arguments.text("precision");
    const int context = export_gguf(model, arguments.text("output"),
                                    precision == "int4"   ? Precision::int4
                                    : precision == "int8" ? Precision::int8
                                                          : Precision::float32,
                                    precision == "int4" ? calibrate(model) : InputSquares());
    if (context < model.config.max_positions)
      warn(fmt::format("llama.cpp has no sliding window for this model, so its context there is {} tokens", context));
    return;
  }
  if (arguments.has("precision")) throw UsageError("--precision is for --format gguf");
  if (arguments.optional_text("format") == "peft") return export_adapter(model, arguments.text("output"));
  const Architecture& architecture = export_pretrained(model, arguments.text("output"));
  if (architecture.model_type == "marian" && model.config.start_token) {
    warn(
        "this model's decoder starts from a learned vector; transformers keeps that, but CTranslate2 starts from "
        "zeros and will translate differently");
  }
}

void run_export(const Arguments& arguments) {
  StoredModel model = open_model(arguments.text("model"));
  int signal = 0;
  {
    // A signal stops the writer at its next tensor by an exception, so that it removes its partial file.
    const Interrupts interrupts;
    for (auto& [name, tensor] : model.weights) {
      tensor.read = [&interrupts, read = tensor.read] {
        if (interrupts.received() != 0) throw Error("interrupted");
        return read();
      };
    }
    try {
      return write_model(arguments, model);
    } catch (const Error&) {
      signal = interrupts.received();
      if (signal == 0) throw;
    }
  }
  std::raise(signal);
  throw Error("the export was interrupted");
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .summary = "Write a model in another toolkit's format",
      .usage = {"--model MODEL [--format huggingface|peft] --output DIR", "--model MODEL --format gguf --output FILE"},
      .description =
          "Writes a folder, tokenizer included, that transformers loads. A fine-tuned model keeps its architecture, "
          "and an adapter is merged into it; --format peft writes the adapter alone. "
          "A language model that heed trained goes out as Qwen3. A translator goes out as T5, or with --blocks "
          "original as Pegasus or "
          "MarianMT, and CTranslate2 converts them all; it needs a bpe or unigram tokenizer.\n"
          "With --format gguf it writes a language model as one file for llama.cpp, or for heed itself.",
      .options =
          {model_option().required(),
           choice("format", {"huggingface", "peft", "gguf"},
                  "The format to write (default: gguf if the output ends in .gguf, else huggingface)"),
           choice("precision", {"float32", "int8", "int4"}, "Of a GGUF file: F32, Q8_0 or Q4_0").by_default("float32"),
           folder("output", "A new or empty folder, or for gguf a new file").required().or_letter('o')},
      .examples = {{"Export for transformers", "heed export --model en-de --format huggingface --output en-de-hf"},
                   {"Export for llama.cpp", "heed export --model bard --format gguf --output bard.gguf"}},
      .run = run_export};
}

}  // namespace heed::cli
