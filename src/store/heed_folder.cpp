#include "store/heed_folder.hpp"

#include <zlib.h>

#include <nlohmann/json.hpp>

#include "model/summary.hpp"
#include "store/arch/adapters.hpp"
#include "store/formats/checks.hpp"
#include "store/heed_config.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

constexpr const char* weights_name = "model.safetensors";
/// The weights carry a copy of the shape, since an edit such as another number of heads changes no tensor's size.
constexpr const char* shape_key = "heed.model";

std::string checksum(std::string_view bytes) {
  return fmt::format("crc32:{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void check_weights(const WeightMap& weights, const ModelConfig& config) {
  WeightMap spare = weights;
  for (const auto& [name, shape, multiplies, is_linear] : summarize(config).parameters) {
    const auto found = weights.find(name);
    check_tensor(name, found == weights.end() ? nullptr : &found->second.shape, shape);
    spare.erase(name);
  }
  if (!spare.empty()) refuse_spare_tensor(spare.begin()->first);
}

WeightMap read_weights(const fs::path& folder, const StoredModel& model) {
  const ModelConfig& config = model.config;
  const Safetensors file = read_safetensors(folder / weights_name);
  WeightMap weights = as_weights(file.tensors);
  with_context(folder / weights_name, [&] {
    if (!model.adapter) check_weights(weights, config);
    const auto copy = file.metadata.find(shape_key);
    if (copy != file.metadata.end() && model_config_from(JsonObject::parse(copy->second)) != config) {
      throw Error(
          fmt::format("'model' in config.json has been changed; these weights were saved with {}", copy->second));
    }
  });
  return weights;
}

void check_tokenizer_files(const fs::path& folder, const JsonObject& json) {
  const fs::path config_file = folder / "config.json";
  const auto sums = with_context(config_file, [&] { return json.get<JsonObject>("tokenizer_files"); });
  for (const std::string& name : sums.keys()) {
    const auto sum = with_context(config_file, [&] {
      check_plain_name(name);
      return sums.get<std::string>(name);
    });
    if (checksum(read_file(folder / name, max_tokenizer_file_bytes)) != sum) {
      throw Error(fmt::format("{}: the file is cut off or changed, as its checksum is not the one in config.json",
                              (folder / name).string()));
    }
  }
}

/// Tells one model from another that has its shape, by the first and the last matrix that an adapter changes.
std::string base_checksum(const ModelConfig& config, const WeightMap& base) {
  std::vector<ParameterShape> matrices = summarize(config).parameters;
  std::erase_if(matrices, [](const ParameterShape& parameter) { return !parameter.is_linear; });
  std::string sums;
  for (const ParameterShape& matrix : {matrices.front(), matrices.back()}) {
    const auto values = stored_parameter(base, matrix.name, matrix.shape).read();
    sums += checksum({reinterpret_cast<const char*>(values.get()), element_count(matrix.shape) * sizeof(float)});
  }
  return checksum(sums);
}

}  // namespace

StoredModel parse_heed_config(const JsonObject& json) {
  const int version = json.get<int>("format_version");
  if (version < 1) throw Error(fmt::format("there is no format version {}", version));
  if (version > folder_format_version) {
    throw Error(fmt::format("'format_version' is {}, which is newer than this heed reads ({}); update heed", version,
                            folder_format_version));
  }
  StoredModel model;
  model.config = model_config_from(json.get<JsonObject>("model"));
  validate(model.config);
  model.published_as = model.config.family == Family::encoder ? json.get<std::string>("published_as")
                                                              : json.get<std::string>("published_as", "");
  if (model.config.family == Family::decoder) {
    model.sampling = sampling_from(json.get<JsonObject>("sampling"));
    validate(model.sampling, model.config);
  } else if (model.config.family == Family::encoder_decoder) {
    model.generation = generation_from(json.get<JsonObject>("generation"));
    validate(model.generation, model.config);
  } else {
    model.labels = json.get<std::vector<std::string>>("labels");
    model.text_columns = json.get<std::vector<std::string>>("text_columns");
    model.label_columns = json.get<std::vector<std::string>>("label_columns", {});
    if (json.has("embedding")) model.embedding = embedding_from(json.get<JsonObject>("embedding"));
    if (model.text_columns.size() > 2) throw Error("'text_columns' lists more than a pair of columns");
  }
  if (std::ssize(model.labels) != model.config.classes) throw Error("'labels' does not have a name for each class");
  if (!json.has("adapter")) return model;
  const auto adapter = json.get<JsonObject>("adapter");
  model.adapter = {
      adapter.get<std::string>("base_model"), {adapter.get<int>("rank"), adapter.get<float>("alpha")}, {}, {}};
  require_range("the adapter's rank", model.adapter->lora.rank, 1, 4096);
  require_range("the adapter's alpha", model.adapter->lora.alpha, 1e-6, 1e6);
  return model;
}

StoredModel open_heed_folder(const fs::path& folder, const JsonObject& json,
                             const std::function<StoredModel(const std::string&)>& open_base) {
  StoredModel model = with_context(folder / "config.json", [&] { return parse_heed_config(json); });
  model.folder = folder;
  model.weights = read_weights(folder, model);
  check_tokenizer_files(folder, json);
  if (!model.adapter) return model;
  Adapter& adapter = *model.adapter;
  with_context(
      fmt::format("{} is an adapter of {}, the 'base_model' in its config.json", folder.string(), adapter.base_model),
      [&] {
        const StoredModel base = open_base(adapter.base_model);
        adapter.base = base.weights;
        adapter.has_published_base =
            base.format != "heed" && base.format != "gguf" && !exists(base.folder / adapter_config_name);
        if (base_checksum(model.config, adapter.base) !=
            json.get<JsonObject>("adapter").get<std::string>("base_checksum"))
          throw Error("that model has other weights now than the adapter was trained on");
        adapter.trained = std::exchange(model.weights, {});
        model.weights = merged_weights(model.config, adapter);
      });
  return model;
}

void save_model(const fs::path& folder, const StoredModel& model, const Metadata& metadata) {
  with_context(folder / weights_name, [&] { check_weights(model.weights, model.config); });
  make_folder(folder);
  nlohmann::json config{{"model", to_json(model.config)}};
  for (const auto& [name, bytes] : tokenizer_files({model.source_tokenizer, model.target_tokenizer})) {
    write_file(folder / name, bytes);
    config["tokenizer_files"][name] = checksum(bytes);
  }
  Metadata notes = metadata;
  notes[shape_key] = compact_json(config["model"]);
  write_safetensors(folder / weights_name, model.adapter ? model.adapter->trained : model.weights, notes,
                    Checksums::yes);
  if (!model.published_as.empty() || model.config.family == Family::encoder)
    config["published_as"] = model.published_as;
  if (model.config.family == Family::encoder_decoder) {
    config.update({{"format_version", 1}, {"generation", to_json(model.generation)}});
  } else if (model.config.family == Family::decoder) {
    config.update({{"format_version", 2}, {"sampling", to_json(model.sampling)}});
  } else {
    config.update({{"format_version", 3},
                   {"labels", model.labels},
                   {"text_columns", model.text_columns},
                   {"label_columns", model.label_columns}});
    if (model.embedding) config["embedding"] = to_json(*model.embedding);
  }
  if (const auto& adapter = model.adapter) {
    config["format_version"] = 3;
    config["adapter"] = {{"base_model", adapter->base_model},
                         {"base_checksum", base_checksum(model.config, adapter->base)},
                         {"rank", adapter->lora.rank},
                         {"alpha", as_decimal(adapter->lora.alpha)}};
  }
  write_file(folder / "config.json", pretty_json(config));
}

}  // namespace heed
