#include "store/model_folder.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <future>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "model/summary.hpp"
#include "store/arch/architecture.hpp"
#include "store/formats/checks.hpp"
#include "store/heed_config.hpp"
#include "store/hub/cache.hpp"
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
  for (const auto& [name, shape, multiplies] : summarize(config).parameters) {
    const auto found = weights.find(name);
    check_tensor(name, found == weights.end() ? nullptr : &found->second.shape, shape);
    spare.erase(name);
  }
  if (!spare.empty()) refuse_spare_tensor(spare.begin()->first);
}

StoredModel parse_config(const JsonObject& json) {
  const int version = json.get<int>("format_version");
  if (version < 1) throw Error(fmt::format("there is no format version {}", version));
  if (version > folder_format_version) {
    throw Error(fmt::format("'format_version' is {}, which is newer than this heed reads ({}); update heed", version,
                            folder_format_version));
  }
  StoredModel model;
  model.config = model_config_from(json.get<JsonObject>("model"));
  validate(model.config);
  if (model.config.family == Family::encoder) throw Error("a heed folder holds no encoder");
  if (model.config.family == Family::decoder) {
    model.sampling = sampling_from(json.get<JsonObject>("sampling"));
    validate(model.sampling, model.config);
  } else {
    model.generation = generation_from(json.get<JsonObject>("generation"));
    validate(model.generation, model.config);
  }
  return model;
}

WeightMap read_weights(const fs::path& folder, const ModelConfig& config) {
  const Safetensors file = read_safetensors(folder / weights_name);
  WeightMap weights = as_weights(file.tensors);
  with_context(folder / weights_name, [&] {
    check_weights(weights, config);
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

/// Loads the tokenizers that lie in the model's folder.
void add_tokenizers(StoredModel& model) {
  const bool two_sides = model.config.family == Family::encoder_decoder;
  const auto pipeline = two_sides ? nullptr : PipelineTokenizer::load(model.folder, model.config.vocabulary);
  const auto [source, target] =
      two_sides ? load_tokenizers(model.folder, std::max(model.config.vocabulary, model.config.source_vocabulary))
                : Tokenizers{pipeline, pipeline};
  const auto check = [&](std::string_view side, const PipelineTokenizer& tokenizer, int rows) {
    if (tokenizer.size() <= rows) return;
    throw Error(fmt::format("{}: the {}tokenizer has {} tokens, but config.json gives the model only {}",
                            model.folder.string(), side, tokenizer.size(), rows));
  };
  if (two_sides) check("source ", *source, model.config.source_vocabulary);
  check(two_sides ? "target " : "", *target, model.config.vocabulary);
  model.source_tokenizer = source;
  model.target_tokenizer = target;
}

void refuse_weights_that_are_not_finite(StoredModel& model) {
  for (auto& [name, tensor] : model.weights) {
    tensor.read = [plain = tensor, what = fmt::format("{}: tensor '{}'", model.folder.string(), name)] {
      std::shared_ptr<const float> values = plain.read();
      if (all_finite({values.get(), element_count(plain.shape)})) return values;
      throw Error(what + " has values that are infinite or not numbers; the file is damaged, or its training diverged");
    };
  }
}

StoredModel completed(StoredModel model, const UseWeights& meanwhile) {
  refuse_weights_that_are_not_finite(model);
  auto tokenizers = std::async(meanwhile ? std::launch::async | std::launch::deferred : std::launch::deferred,
                               [&] { add_tokenizers(model); });
  if (meanwhile) meanwhile(model.config, model.weights);
  tokenizers.get();
  return model;
}

StoredModel open_heed(const fs::path& folder, const JsonObject& json) {
  StoredModel model = with_context(folder / "config.json", [&] { return parse_config(json); });
  model.folder = folder;
  model.weights = read_weights(folder, model.config);
  check_tokenizer_files(folder, json);
  return model;
}

JsonObject read_config(const fs::path& folder) {
  const fs::path config_file = folder / "config.json";
  std::error_code error;
  if (fs::exists(folder / adapter_config_name, error)) refuse_adapter(folder.string());
  if (!fs::exists(config_file, error) && !error) {
    throw Error(fmt::format("{}: the file is missing, so this folder holds no saved model", config_file.string()));
  }
  return JsonObject::read(config_file);
}

}  // namespace

fs::path locate_model(std::string_view name) {
  std::error_code error;
  if (fs::is_directory(name, error)) return name;
  if (fs::exists(name, error)) throw Error(fmt::format("{}: this is a file; give the folder of the model", name));
  const std::optional<HubName> on_hub = HubName::parse(name);
  if (!on_hub) throw Error(fmt::format("{}: there is no such folder", name));
  if (const auto cached = find_in_cache(*on_hub)) return *cached;
  throw Error(fmt::format(
      "{0}: there is no such folder; if this names a model on the Hugging Face hub, download it with `heed pull {0}`",
      name));
}

StoredModel open_model(std::string_view folder_or_name, const UseWeights& meanwhile) {
  const fs::path folder = locate_model(folder_or_name), config_file = folder / "config.json";
  const JsonObject json = read_config(folder);
  if (json.has("format_version")) return completed(open_heed(folder, json), meanwhile);

  const Architecture& architecture = *with_context(config_file, [&] { return &architecture_of(json); });
  try {
    StoredModel model = completed(import_pretrained(folder, architecture, json), meanwhile);
    if (model.config.family == Family::encoder_decoder) suppress_unspeakable(model);
    return model;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& failure) {
    // Other programs fetch only the files that they need into the cache.
    if (folder == folder_or_name) throw;
    throw Error(fmt::format("{} (`heed pull {}` fetches any file that is missing)", failure.what(), folder_or_name));
  }
}

Family model_family(std::string_view folder_or_name) {
  const fs::path folder = locate_model(folder_or_name);
  const JsonObject json = read_config(folder);
  return with_context(folder / "config.json", [&] {
    return (json.has("format_version") ? parse_config(json).config : architecture_of(json).read_config(json)).family;
  });
}

void require_family(Family family, std::initializer_list<Family> suited, std::string_view name) {
  if (std::ranges::count(suited, family) > 0) return;
  constexpr std::array uses{
      "a translation model (an encoder-decoder); use `heed translate` or `heed predict --after`, or in C++ a "
      "Translator",
      "a language model (a decoder); use `heed generate`, or in C++ a LanguageModel",
      "an encoder; use `heed predict` or `heed attend`, or in C++ a TextModel"};
  throw UsageError(fmt::format("{} is {}", name, uses.at(static_cast<std::size_t>(family))));
}

void save_model(const fs::path& folder, const StoredModel& model, const Metadata& metadata) {
  with_context(folder / weights_name, [&] { check_weights(model.weights, model.config); });
  make_folder(folder);
  nlohmann::json sums;
  for (const auto& [name, bytes] : tokenizer_files({model.source_tokenizer, model.target_tokenizer})) {
    write_file(folder / name, bytes);
    sums[name] = checksum(bytes);
  }
  const nlohmann::json shape = to_json(model.config);
  Metadata notes = metadata;
  notes[shape_key] = compact_json(shape);
  write_safetensors(folder / weights_name, model.weights, notes, Checksums::yes);
  const bool two_sides = model.config.family == Family::encoder_decoder;
  const nlohmann::json config{
      {"format_version", two_sides ? 1 : folder_format_version},
      {"model", shape},
      {two_sides ? "generation" : "sampling", two_sides ? to_json(model.generation) : to_json(model.sampling)},
      {"tokenizer_files", sums}};
  write_file(folder / "config.json", pretty_json(config));
}

}  // namespace heed
