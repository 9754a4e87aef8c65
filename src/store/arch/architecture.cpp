#include "store/arch/architecture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include <heed/error.hpp>

namespace heed {
namespace {

/// The first name of each is the one that is written.
constexpr std::array<std::pair<std::string_view, nn::Activation>, 7> activation_names{
    {{"relu", nn::Activation::relu},
     {"swish", nn::Activation::swish},
     {"silu", nn::Activation::swish},
     {"gelu", nn::Activation::gelu},
     {"gelu_new", nn::Activation::gelu_tanh},
     {"gelu_fast", nn::Activation::gelu_tanh},
     {"gelu_pytorch_tanh", nn::Activation::gelu_tanh}}};

std::string known_types() {
  std::string names;
  for (const Architecture& each : architectures()) {
    names += (names.empty() ? "" : &each == &architectures().back() ? " and " : ", ") + each.model_type;
  }
  return names;
}

}  // namespace

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> table{
      marian(),   pegasus(), bart(),       mbart(),   m2m_100(),     t5(),    mt5(),       gpt2(),   llama(),
      mistral(),  qwen2(),   qwen3(),      smollm3(), phi3(),        olmo2(), gemma2(),    gemma3(), gemma3_text(),
      gpt_neox(), bert(),    distilbert(), roberta(), xlm_roberta(), mpnet(), modernbert()};
  return table;
}

const Architecture& architecture_of(const JsonObject& json) {
  const auto type = json.get<std::string>("model_type", "");
  const auto classes = json.get<std::vector<std::string>>("architectures", {});
  if (type.empty() && classes.empty()) {
    throw Error("it has neither heed's 'format_version' nor Hugging Face's 'model_type', so it describes no model");
  }
  if (json.has("quantization_config"))
    throw Error(
        "heed does not support 'quantization_config'; use the unquantized model with --precision int8 or int4, or a "
        "GGUF file");
  const std::string name = classes.empty() ? type : classes.front();
  for (const Architecture& each : architectures()) {
    if (type == each.model_type && (name == type || std::ranges::count(each.classes, name) > 0)) return each;
  }
  throw Error(fmt::format("the architecture {} (model type '{}') is not supported; heed runs the types {}", name, type,
                          known_types()));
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

JsonObject with_defaults(const JsonObject& json, nlohmann::json defaults) {
  for (const std::string& key : json.keys()) defaults[key] = json.has(key) ? parse_json(json.text_of(key)) : nullptr;
  return JsonObject::parse(compact_json(defaults));
}

void replace_ending(RawTensors& tensors, std::string_view from, std::string_view to) {
  for (auto& [name, tensor] : std::exchange(tensors, {}))
    tensors[name.ends_with(from) ? name.substr(0, name.size() - from.size()).append(to) : name] = std::move(tensor);
}

void drop_first_rows(RawTensors& tensors, const std::string& name, int count) {
  const auto found = tensors.find(name);
  if (found == tensors.end() || found->second.shape.empty() || found->second.shape[0] <= count) return;
  RawTensor& table = found->second;
  table.read = [whole = table.read, skipped = table.byte_count() / table.shape[0] * count] {
    const std::shared_ptr<const char> bytes = whole();
    return std::shared_ptr<const char>(bytes, &bytes.get()[skipped]);
  };
  table.shape[0] -= count;
}

}  // namespace heed
