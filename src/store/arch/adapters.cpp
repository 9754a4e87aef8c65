#include "store/arch/adapters.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <heed/backend/portable/gemm.hpp>

#include "model/summary.hpp"
#include "store/formats/checks.hpp"
#include "store/formats/weight_files.hpp"
#include "support/errors.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// What peft puts before the names of a model's tensors.
constexpr std::string_view peft_prefix = "base_model.model.";

/// `matrix + scale × b a`; or for a matrix that is stored `[in, out]`, with the transpose of the product.
StoredTensor with_product(StoredTensor matrix, const StoredTensor& a, const StoredTensor& b, float scale,
                          bool is_transposed = false) {
  const Dimensions shape = matrix.shape;
  if (shape.size() != 2 || a.shape.size() != 2 || shape[is_transposed ? 0 : 1] != a.shape[1] ||
      b.shape != Dimensions{shape[is_transposed ? 1 : 0], a.shape[0]})
    throw Error(fmt::format("factors of {} and {} do not fit a matrix of {}", shape_text(b.shape), shape_text(a.shape),
                            shape_text(shape)));
  return {shape, [=, matrix = std::move(matrix), b = scaled(b, scale)] {
            return filled(element_count(shape), [&](std::span<float> out) {
              // Files are read on the host, whichever device the model is for.
              const detail::DeviceScope host(nullptr);
              std::copy_n(matrix.read().get(), out.size(), out.data());
              const auto a_values = a.read(), b_values = b.read();
              const detail::Matrix<float> left{b_values.get(), a.shape[0]}, right{a_values.get(), a.shape[1]};
              launch(detail::Gemm<float>{shape[0], shape[1], a.shape[0], is_transposed ? right.transposed() : left,
                                         is_transposed ? left.transposed() : right, out.data(), shape[1], true});
            });
          }};
}

std::string without_start(const std::string& name, std::string_view start) {
  return name.starts_with(start) ? name.substr(start.size()) : name;
}

}  // namespace

std::string factor_name(const std::string& matrix, std::string_view factor) {
  return matrix.substr(0, matrix.rfind('.') + 1).append(factor);
}

WeightMap merged_weights(const ModelConfig& config, const Adapter& adapter) {
  WeightMap weights, spare = adapter.trained;
  const auto take = [&](const std::string& name, const Dimensions& shape) {
    spare.erase(name);
    return stored_parameter(adapter.trained.contains(name) ? adapter.trained : adapter.base, name, shape);
  };
  for (const auto& [name, shape, multiplies, is_linear] : summarize(config).parameters) {
    weights[name] = take(name, shape);
    if (!is_linear) continue;
    weights[name] =
        with_product(weights[name], take(factor_name(name, "lora_a"), {adapter.lora.rank, shape[1]}),
                     take(factor_name(name, "lora_b"), {shape[0], adapter.lora.rank}), adapter.lora.scale());
  }
  if (!spare.empty()) refuse_spare_tensor(spare.begin()->first);
  return weights;
}

std::string peft_base_model(const JsonObject& json) {
  if (json.get<std::string>("peft_type") != "LORA") throw Error("of the kinds of adapter, heed applies just LORA");
  // Each of these makes the adapter something else than a product that is added to the published weights.
  for (const char* key : {"use_dora", "use_qalora", "lora_bias", "alpha_pattern", "layer_replication", "arrow_config",
                          "alora_invocation_tokens", "trainable_token_indices", "target_parameters"}) {
    if (json.has(key) && json.text_of(key) != "false" && json.text_of(key).size() > 2)
      throw Error(fmt::format("heed does not support '{}'; merge the adapter with peft's merge_and_unload", key));
  }
  const std::string start = json.has("init_lora_weights") ? json.text_of("init_lora_weights") : "true";
  if (std::ranges::count(std::array{"true", "false", R"("gaussian")", R"("eva")", R"("orthogonal")"}, start) == 0)
    throw Error("heed does not support this value of 'init_lora_weights', which changes the base model");
  const auto revision = json.get<std::string>("revision", "");
  return json.get<std::string>("base_model_name_or_path", "") + (revision.empty() ? "" : "@" + revision);
}

void apply_peft_adapter(const std::filesystem::path& folder, const std::string& wrapper, RawTensors& tensors) {
  const JsonObject json = JsonObject::read(folder / adapter_config_name);
  const auto file =
      folder /
      adapter_weight_names[exists(folder / adapter_weight_names[1]) && !exists(folder / adapter_weight_names[0])];
  RawTensors own;
  for (const auto& [name, tensor] : read_checkpoint(file))
    own[replace_all(without_start(without_start(name, peft_prefix), wrapper), ".base_layer.", ".")] = tensor;
  with_context(file, [&] {
    // Modules that were trained whole go first, since an adapter may be on one of them.
    for (const auto& [name, tensor] : own) {
      if (name.find(".lora_") == std::string::npos) tensors[name] = tensor;
    }
    for (const auto& [name, a] : own) {
      const std::size_t at = name.find(".lora_");
      if (at == std::string::npos) continue;
      const std::string module = name.substr(0, at), matrix = module + ".weight";
      if (!tensors.contains(matrix) || !own.contains(module + ".lora_A.weight") ||
          !own.contains(module + ".lora_B.weight"))
        throw Error(fmt::format("heed cannot apply '{}', as it is no factor of one of the model's linear maps", name));
      if (name == module + ".lora_B.weight") continue;
      if (name != module + ".lora_A.weight" || a.shape.empty()) refuse_spare_tensor(name);
      const auto rank = static_cast<float>(a.shape[0]);
      const float scale = json.get("lora_alpha", 8.0F) / (json.get("use_rslora", false) ? std::sqrt(rank) : rank);
      tensors[matrix] = as_raw(with_context(module, [&, a = a] {
        return with_product(as_floats(tensors[matrix]), as_floats(a), as_floats(own.at(module + ".lora_B.weight")),
                            scale, is_stored_transposed(matrix));
      }));
    }
  });
}

ExportedModel peft_files(const StoredModel& model) {
  if (!model.adapter || !model.adapter->has_published_base) {
    throw Error(
        fmt::format("{}: peft's format is for a run with --lora whose base is a Hugging Face model, and no GGUF file, "
                    "heed folder or adapter; write the whole model with --format huggingface",
                    model.folder.string()));
  }
  const Architecture& architecture = architecture_for(model);
  if (!architecture.suits_peft)
    throw Error(fmt::format(
        "heed's adapters on {} do not match peft's modules; write the whole model with --format huggingface",
        architecture.model_type));
  const Adapter& adapter = *model.adapter;
  const WeightNames names = architecture.weight_names(model.config);
  ExportedModel out = architecture.write(model);
  const WeightMap whole = std::exchange(out.tensors, {});
  std::set<std::string> adapted, saved;
  // peft names a module by its path in the whole model, which starts with the wrapper unless the module is a head.
  const auto add = [&](std::string name, const StoredTensor& tensor) {
    const std::string kind = name.substr(name.rfind('.'));
    name.erase(name.rfind('.'));
    if (whole.contains(architecture.wrapper + name + ".weight")) name.insert(0, architecture.wrapper);
    (kind.starts_with(".lora") ? adapted : saved).insert(name);
    const std::string ending = kind == ".lora_a" ? ".lora_A.weight" : kind == ".lora_b" ? ".lora_B.weight" : kind;
    out.tensors[fmt::format("{}{}{}", peft_prefix, name, ending)] = tensor;
  };
  // The parts of a fused projection share its A, and each has its own rows of B.
  StoredModel parted = model;
  parted.weights = adapter.trained;
  std::erase_if(parted.weights, [](const auto& entry) { return entry.first.ends_with("lora_a"); });
  const bool joins_qkv = architecture.model_type == "gpt2";
  for (const auto& [name, tensor] : with_parts_joined(foreign_tensors(parted, names), {"c_attn"})) add(name, tensor);
  for (const auto& [name, tensor] : adapter.trained) {
    for (const std::string& part : name.ends_with("lora_a") ? foreign_names(names, name) : std::vector<std::string>()) {
      const std::size_t joined = part.find("c_attn");
      add(joined == std::string::npos ? part : part.substr(0, joined) + "c_attn.lora_a", tensor);
    }
  }
  // peft wraps a whole head at once, whatever is listed of its parts.
  if (std::erase_if(saved, [](const std::string& name) { return name.starts_with("classifier."); }) > 0)
    saved.insert("classifier");

  const ModelConfig& config = model.config;
  const std::size_t at = std::filesystem::exists(adapter.base_model) ? std::string::npos : adapter.base_model.find('@');
  nlohmann::json json{{"peft_type", "LORA"},
                      {"task_type", config.family == Family::decoder            ? "CAUSAL_LM"
                                    : config.family == Family::encoder_decoder  ? "SEQ_2_SEQ_LM"
                                    : config.head == EncoderHead::none          ? "FEATURE_EXTRACTION"
                                    : config.class_scores == ClassScores::span  ? "QUESTION_ANS"
                                    : config.head == EncoderHead::token_classes ? "TOKEN_CLS"
                                                                                : "SEQ_CLS"},
                      {"base_model_name_or_path", adapter.base_model.substr(0, at)},
                      {"r", adapter.lora.rank},
                      {"lora_alpha", adapter.lora.alpha},
                      {"target_modules", adapted},
                      {"fan_in_fan_out", joins_qkv},
                      {"inference_mode", true}};
  if (at != std::string::npos) json["revision"] = adapter.base_model.substr(at + 1);
  if (!saved.empty()) json["modules_to_save"] = saved;
  out.files[adapter_config_name] = pretty_json(json);
  // An encoder's config.json has its head and its labels, which the base model's lacks.
  if (config.family != Family::encoder) out.files.erase("config.json");
  return out;
}

}  // namespace heed
