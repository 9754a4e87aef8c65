#include "store/arch/sentence_transformers.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

namespace heed {
namespace {

struct PoolingName {
  const char *mode, *flag;  ///< the value of `pooling_mode`, and the key that older folders set in its place
};

/// In the order of `Pooling`.
constexpr std::array<PoolingName, 5> pooling_names{{{"mean", "pooling_mode_mean_tokens"},
                                                    {"cls", "pooling_mode_cls_token"},
                                                    {"lasttoken", "pooling_mode_lasttoken"},
                                                    {"weightedmean", "pooling_mode_weightedmean_tokens"},
                                                    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"}}};

Pooling pooling_of(const JsonObject& json) {
  std::vector<Pooling> found;
  for (std::size_t i = 0; i < pooling_names.size(); ++i) {
    if (json.has("pooling_mode") ? json.get<std::string>("pooling_mode") == pooling_names[i].mode
                                 : json.get(pooling_names[i].flag, false))
      found.push_back(static_cast<Pooling>(i));
  }
  if (found.size() != 1 || json.get("pooling_mode_max_tokens", false))
    throw Error("heed does not support max pooling, nor several kinds of pooling at once");
  return found.front();
}

void read_modules(const std::filesystem::path& folder, EmbeddingSettings& settings) {
  const std::filesystem::path list = folder / embedding_file_names[0];
  const std::string text = R"({"modules":)" + read_file(list, JsonObject::size_limit) + '}';
  with_context(list, [&] {
    for (const JsonObject& module : JsonObject::parse(text).get<std::vector<JsonObject>>("modules")) {
      const auto type = module.get<std::string>("type"), path = module.get<std::string>("path", "");
      if (type.ends_with(".Pooling") && path == "1_Pooling") {
        const JsonObject pooling = JsonObject::read(folder / embedding_file_names[3]);
        settings.pooling = pooling_of(pooling);
        settings.pools_prompt = pooling.get("include_prompt", true);
      } else if (type.ends_with(".Normalize")) {
        settings.normalize = true;
      } else if (!type.ends_with(".Transformer") || !path.empty()) {
        throw Error(fmt::format("heed does not support the module {} in '{}'", type, path));
      }
    }
  });
}

void read_length_and_prompts(const std::filesystem::path& folder, EmbeddingSettings& settings) {
  const auto file = [&](const char* name) {
    return exists(folder / name) ? JsonObject::read(folder / name) : JsonObject();
  };
  const JsonObject lengths = file(embedding_file_names[1]), general = file(embedding_file_names[2]);
  const double limit = lengths.get("max_seq_length", file("tokenizer_config.json").get("model_max_length", 0.0));
  settings.max_length = limit >= 1 && limit < 1e7 ? static_cast<int>(limit) : 0;
  settings.lower_case = lengths.get("do_lower_case", false);
  const JsonObject prompts = general.get("prompts", JsonObject());
  settings.prompt = prompts.get<std::string>(general.get<std::string>("default_prompt_name", ""), "");
  settings.query_prompt = prompts.get("query", settings.prompt);
  settings.document_prompt = prompts.get("document", prompts.get("passage", prompts.get("corpus", settings.prompt)));
}

}  // namespace

std::optional<EmbeddingSettings> read_embedding_settings(const std::filesystem::path& folder) {
  if (std::error_code absent; !exists(folder / embedding_file_names[0], absent)) return std::nullopt;
  EmbeddingSettings settings;
  try {
    read_modules(folder, settings);
    read_length_and_prompts(folder, settings);
  } catch (const Error& fault) {
    settings.fault = fault.what();
  }
  return settings;
}

std::map<std::string, std::string> embedding_files(const EmbeddingSettings& settings, const ModelConfig& config) {
  if (!settings.fault.empty()) throw Error(settings.fault);
  nlohmann::json modules,
      pooling{{"word_embedding_dimension", config.width}, {"include_prompt", settings.pools_prompt}};
  for (const std::string type : {"Transformer", "Pooling", "Normalize"}) {
    const std::size_t number = modules.size();
    if (type == "Normalize" && !settings.normalize) break;
    modules.push_back({{"idx", number},
                       {"name", std::to_string(number)},
                       {"path", number == 0 ? "" : fmt::format("{}_{}", number, type)},
                       {"type", "sentence_transformers.models." + type}});
  }
  for (std::size_t i = 0; i < pooling_names.size(); ++i)
    pooling[pooling_names[i].flag] = settings.pooling == static_cast<Pooling>(i);
  nlohmann::json general{{"prompts", {{"query", settings.query_prompt}, {"document", settings.document_prompt}}}};
  if (!settings.prompt.empty()) {
    general["default_prompt_name"] = "default";
    general["prompts"]["default"] = settings.prompt;
  }
  const nlohmann::json lengths{{"max_seq_length", settings.max_length > 0 ? settings.max_length : config.max_positions},
                               {"do_lower_case", settings.lower_case}};
  return {{embedding_file_names[0], pretty_json(modules)},
          {embedding_file_names[1], pretty_json(lengths)},
          {embedding_file_names[2], pretty_json(general)},
          {embedding_file_names[3], pretty_json(pooling)}};
}

}  // namespace heed
