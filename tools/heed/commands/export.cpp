#include "arch/architecture.hpp"
#include "options/command.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "store/model_folder.hpp"

namespace heed::cli {
namespace {

void run_export(const Arguments& arguments) {
  const StoredModel model = open_model(arguments.text("model"));
  const Architecture& architecture = export_pretrained(model, arguments.text("output"));
  if (architecture.model_type == "marian" && model.config.start_token) {
    warn(
        "this model's decoder starts from a learned vector; transformers keeps that, but CTranslate2 starts from "
        "zeros and will translate differently");
  }
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write a model in another toolkit's format",
          .usage = {"--model MODEL [--format huggingface] --output DIR"},
          .description =
              "Writes a folder, tokenizer included, that transformers loads and CTranslate2 converts: T5 for a "
              "fine-tuned T5, and otherwise MarianMT. For that, a "
              "model must have been trained with --norm post and a bpe or unigram tokenizer, and without --head-dim.",
          .options = {model_option().required(),
                      choice("format", {"huggingface"}, "The format to write").by_default("huggingface"),
                      folder("output", "A new or empty folder").required().or_letter('o')},
          .examples = {{"Export for transformers", "heed export --model en-de --format huggingface --output en-de-hf"}},
          .run = run_export};
}

}  // namespace heed::cli
