#include "arch/architecture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "store/formats/safetensors.hpp"

namespace heed {
namespace {

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> table{marian(), t5()};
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

std::string known_classes() {
  std::string names;
  for (const Architecture& each : architectures()) {
    names += (names.empty() ? "" : &each == &architectures().back() ? " and " : ", ") + each.classes.front();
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
  throw Error(
      fmt::format("the architecture {} (model type '{}') is not supported; heed runs {}", name, type, known_classes()));
}

const Architecture& export_pretrained(const StoredModel& model, const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  const auto found =
      std::ranges::find_if(architectures(), [&](const auto& each) { return each.has_layers(model.config); });
  if (found == architectures().end()) {
    throw Error(
        fmt::format("{}: its layers are of a kind that none of {} has", model.folder.string(), known_classes()));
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

}  // namespace heed
