#include "store/model_folder.hpp"

#include <fmt/core.h>

#include <future>

#include <heed/error.hpp>

#include "store/arch/adapters.hpp"
#include "store/arch/sentence_transformers.hpp"
#include "store/formats/weight_files.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/hub/cache.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

void add_tokenizers(StoredModel& model, const fs::path& folder) {
  const bool two_sides = model.config.family == Family::encoder_decoder;
  const auto pipeline = two_sides ? nullptr : PipelineTokenizer::load(folder, model.config.vocabulary);
  const auto [source, target] =
      two_sides ? load_tokenizers(folder, std::max(model.config.vocabulary, model.config.source_vocabulary))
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

void refuse_weights_that_are_not_finite(WeightMap& weights, const fs::path& folder) {
  for (auto& [name, tensor] : weights) {
    tensor.read = [plain = tensor, what = fmt::format("{}: tensor '{}'", folder.string(), name)] {
      std::shared_ptr<const float> values = plain.read();
      if (all_finite({values.get(), element_count(plain.shape)})) return values;
      throw Error(what + " has values that are infinite or not numbers; the file is damaged, or its training diverged");
    };
  }
}

JsonObject read_config(const fs::path& folder) {
  const fs::path config_file = folder / "config.json";
  if (std::error_code error; !fs::exists(config_file, error) && !error) {
    for (const fs::path& file : fs::directory_iterator(folder, error)) {
      if (file.extension() == ".gguf")
        throw Error(fmt::format("{} is a folder; name the file {}", folder.string(), file.string()));
    }
    throw Error(fmt::format("{}: the file is missing, so this folder holds no saved model", config_file.string()));
  }
  return JsonObject::read(config_file);
}

/// Where a model's parts lie. They differ for a peft adapter, which takes what its folder lacks from its base model.
struct ModelFolders {
  explicit ModelFolders(std::string_view name) : own(locate_model(name)), config(own), weights(own), tokenizer(own) {
    const auto has = [&](const char* file) {
      std::error_code absent;
      return fs::exists(own / file, absent);
    };
    if (!has(adapter_config_name)) return;
    adapter = own;
    const JsonObject json = JsonObject::read(own / adapter_config_name);
    with_context(own / adapter_config_name, [&] {
      const std::string base = peft_base_model(json);
      if (!has("config.json")) config = locate_model(base);
      if (find_checkpoint(own).empty()) weights = locate_model(base);
      if (std::ranges::none_of(std::array{"tokenizer.json", "vocab.txt", "vocab.json", "spiece.model"}, has))
        tokenizer = weights;
      if (read_config(weights).has("format_version"))
        throw Error("its base model is a heed folder; name one that heed export wrote");
    });
  }

  fs::path own, config, weights, tokenizer, adapter;
};

/// Other programs fetch only the files that they need into the cache, so there a missing file may yet exist.
void check_embedding_files_were_sought(StoredModel& model, std::string_view name) {
  if (model.config.head != EncoderHead::none || model.embedding || model.folder == name) return;
  if (is_known_to_lack(model.folder, embedding_file_names[0])) return;
  model.embedding = {.fault = fmt::format("the cache may lack the settings of {0}; run `heed pull {0}`", name)};
}

bool is_model_file(std::string_view name) {
  std::error_code absent;
  return fs::is_regular_file(name, absent);
}

/// Without the tokenizers.
StoredModel open_gguf(const fs::path& path, GgufFile& file) {
  StoredModel model = with_context(path, [&] { return import_gguf(file = read_gguf(path)); });
  model.folder = path;
  refuse_weights_that_are_not_finite(model.weights, path);
  return model;
}

/// Without the tokenizers. `depth` counts the adapters above this model.
StoredModel open_weights(std::string_view name, const ModelFolders& folders, int depth) {
  const JsonObject json = read_config(folders.config);
  StoredModel model;
  if (json.has("format_version")) {
    model = open_heed_folder(folders.own, json, [&](const std::string& base) {
      if (depth == 16) throw Error("adapters are nested more than 16 deep, or form a cycle");
      if (GgufFile file; is_model_file(base)) return open_gguf(base, file);
      return open_weights(base, ModelFolders(base), depth + 1);
    });
  } else {
    const Architecture& architecture =
        *with_context(folders.config / "config.json", [&] { return &architecture_of(json); });
    model = import_pretrained(folders.config, architecture, json, folders.weights, folders.adapter);
    model.folder = folders.own;
    if (model.config.family == Family::encoder) check_embedding_files_were_sought(model, name);
  }
  refuse_weights_that_are_not_finite(model.adapter ? model.adapter->trained : model.weights, model.folder);
  return model;
}

}  // namespace

fs::path locate_model(std::string_view name) {
  std::error_code error;
  if (fs::exists(name, error)) return name;
  if (name.ends_with(".gguf")) throw Error(fmt::format("{}: there is no such file", name));
  const std::optional<HubName> on_hub = HubName::parse(name);
  if (!on_hub) throw Error(fmt::format("{}: there is no such folder", name));
  if (const auto cached = find_in_cache(*on_hub)) return *cached;
  throw Error(fmt::format(
      "{0}: there is no such folder; if this names a model on the Hugging Face hub, download it with `heed pull {0}`",
      name));
}

StoredModel open_model(std::string_view folder_or_name, const UseWeights& meanwhile) {
  if (GgufFile file; is_model_file(folder_or_name)) {
    StoredModel model = open_gguf(folder_or_name, file);
    auto tokenizers = std::async(std::launch::async | std::launch::deferred,
                                 [&] { with_context(model.folder, [&] { add_gguf_tokenizer(file, model); }); });
    if (meanwhile) meanwhile(model);
    tokenizers.get();
    return model;
  }
  const ModelFolders folders(folder_or_name);
  bool is_reading = true;
  try {
    StoredModel model = open_weights(folder_or_name, folders, 0);
    auto tokenizers = std::async(meanwhile ? std::launch::async | std::launch::deferred : std::launch::deferred,
                                 [&] { add_tokenizers(model, folders.tokenizer); });
    is_reading = false;
    if (meanwhile) meanwhile(model);
    is_reading = true;
    tokenizers.get();
    if (model.config.family == Family::encoder_decoder && model.format != "heed") suppress_unspeakable(model);
    return model;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& failure) {
    // Other programs fetch only the files that they need into the cache.
    if (!is_reading || folders.own == folder_or_name) throw;
    throw Error(fmt::format("{} (`heed pull {}` fetches any file that is missing)", failure.what(), folder_or_name));
  }
}

Family model_family(std::string_view folder_or_name) {
  if (is_model_file(folder_or_name)) return Family::decoder;
  const fs::path folder = ModelFolders(folder_or_name).config;
  const JsonObject json = read_config(folder);
  return with_context(folder / "config.json", [&] {
    return (json.has("format_version") ? parse_heed_config(json).config : architecture_of(json).read_config(json))
        .family;
  });
}

void require_family(Family family, std::initializer_list<Family> suited, std::string_view name) {
  if (std::ranges::count(suited, family) > 0) return;
  constexpr std::array uses{
      "a translation model (an encoder-decoder); use `heed translate` or `heed predict --after`, or in C++ a "
      "Translator",
      "a language model (a decoder); use `heed generate`, or in C++ a LanguageModel",
      "an encoder; use `heed predict`, `heed embed` or `heed attend`, or in C++ a TextModel"};
  throw UsageError(fmt::format("{} is {}", name, uses.at(static_cast<std::size_t>(family))));
}

}  // namespace heed
