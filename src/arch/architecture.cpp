#include "arch/architecture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "store/formats/safetensors.hpp"
#include "text/tokenize/pipeline/pipeline.hpp"

namespace heed {
namespace {

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> table{marian(), t5(),   gpt2(),       llama(),   mistral(),    qwen2(),
                                               qwen3(),  bert(), distilbert(), roberta(), xlm_roberta()};
  return table;
}

/// The first name of each is the one that is written.
constexpr std::array<std::pair<std::string_view, nn::Activation>, 6> activation_names{
    {{"relu", nn::Activation::relu},
     {"swish", nn::Activation::swish},
     {"silu", nn::Activation::swish},
     {"gelu", nn::Activation::gelu},
     {"gelu_new", nn::Activation::gelu_tanh},
     {"gelu_pytorch_tanh", nn::Activation::gelu_tanh}}};

std::string known_types() {
  std::string names;
  for (const Architecture& each : architectures()) {
    names += (names.empty() ? "" : &each == &architectures().back() ? " and " : ", ") + each.model_type;
  }
  return names;
}

}  // namespace

const Architecture& architecture_of(const JsonObject& json) {
  const auto type = json.get<std::string>("model_type", "");
  const auto classes = json.get<std::vector<std::string>>("architectures", {});
  if (type.empty() && classes.empty()) {
    throw Error("it has neither heed's 'format_version' nor Hugging Face's 'model_type', so it describes no model");
  }
  const std::string name = classes.empty() ? type : classes.front();
  for (const Architecture& each : architectures()) {
    if (type == each.model_type && (name == type || std::ranges::count(each.classes, name) > 0)) return each;
  }
  throw Error(fmt::format("the architecture {} (model type '{}') is not supported; heed runs the types {}", name, type,
                          known_types()));
}

const Architecture& export_pretrained(const StoredModel& model, const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  const auto found = std::ranges::find_if(
      architectures(), [&](const auto& each) { return each.has_layers && each.has_layers(model.config); });
  if (found == architectures().end()) {
    throw Error(fmt::format("{}: {}", model.folder.string(),
                            model.config.family == Family::encoder ? "heed trains no encoders, so it exports none"
                                                                   : "its layers are of a kind that no format has"));
  }
  const ExportedModel exported = found->write(model);

  make_folder(folder);
  const FolderLock lock(folder);
  remove_partial_files(folder);
  if (!fs::is_empty(folder)) throw Error(fmt::format("{}: the folder is not empty; name a new one", folder.string()));
  try {
    write_safetensors(folder / "model.safetensors", exported.tensors, {{"format", "pt"}}, Checksums::yes);
    for (const auto& [name, bytes] : exported.files) {
      if (name != "config.json") write_file(folder / name, bytes);
    }
    write_file(folder / "config.json", exported.files.at("config.json"));
  } catch (...) {
    std::error_code ignored;
    fs::remove(folder / "model.safetensors", ignored);
    for (const auto& [name, bytes] : exported.files) fs::remove(folder / name, ignored);
    throw;
  }
  return *found;
}

nn::Activation activation_named(const std::string& name) {
  for (const auto& [known, activation] : activation_names) {
    if (known == name) return activation;
  }
  throw Error(fmt::format("heed has no activation '{}'; it has relu, swish, gelu and gelu_new", name));
}

std::string activation_name(nn::Activation activation) {
  return std::string(
      std::ranges::find(activation_names, activation, [](const auto& row) { return row.second; })->first);
}

std::vector<std::vector<std::string>> pipeline_files() {
  return {{"tokenizer.json", "vocab.txt", "vocab.json"}, {"merges.txt", ""}, {"chat_template.jinja", ""}};
}

void replace_ending(RawTensors& tensors, std::string_view from, std::string_view to) {
  for (auto& [name, tensor] : std::exchange(tensors, {}))
    tensors[name.ends_with(from) ? name.substr(0, name.size() - from.size()).append(to) : name] = std::move(tensor);
}

void keep_last_rows(RawTensors& tensors, const std::string& name, int count) {
  const auto found = tensors.find(name);
  if (found == tensors.end() || found->second.shape.empty() || found->second.shape[0] <= count) return;
  RawTensor& table = found->second;
  table.read = [whole = table.read, skipped = table.byte_count() / table.shape[0] * (table.shape[0] - count)] {
    const std::shared_ptr<const char> bytes = whole();
    return std::shared_ptr<const char>(bytes, &bytes.get()[skipped]);
  };
  table.shape[0] = count;
}

ExportedModel export_decoder(const StoredModel& model, WeightMap tensors, nlohmann::json settings) {
  const auto& tokenizer = dynamic_cast<const PipelineTokenizer&>(*model.target_tokenizer);
  ExportedModel out{std::move(tensors), tokenizer.files()};
  const SamplingDefaults& sampling = model.sampling;
  const auto id = [](std::optional<Token> token) { return token ? nlohmann::json(*token) : nullptr; };
  nlohmann::json generation{{"bos_token_id", id(tokenizer.named().bos)}, {"eos_token_id", id(tokenizer.named().eos)}};
  settings.update(generation);
  settings.update({{"vocab_size", model.config.vocabulary},
                   {"tie_word_embeddings", model.config.tie_output},
                   {"torch_dtype", "float32"}});
  if (!sampling.end_tokens.empty()) generation["eos_token_id"] = sampling.end_tokens;
  generation["repetition_penalty"] = as_decimal(sampling.repetition_penalty);
  if (sampling.temperature > 0) {
    generation.update({{"do_sample", true},
                       {"temperature", as_decimal(sampling.temperature)},
                       {"top_k", sampling.top_k},
                       {"top_p", as_decimal(sampling.top_p)}});
  }
  out.files["config.json"] = pretty_json(settings);
  out.files["generation_config.json"] = pretty_json(generation);
  return out;
}

}  // namespace heed
