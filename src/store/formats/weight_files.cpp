#include "store/formats/weight_files.hpp"

#include "store/formats/checks.hpp"
#include "store/formats/safetensors.hpp"
#include "store/formats/torch_file.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace heed {

namespace fs = std::filesystem;

fs::path find_checkpoint(const fs::path& folder) {
  std::error_code error;
  for (const std::string_view name : checkpoint_names) {
    if (fs::exists(folder / name, error)) return folder / name;
  }
  return {};
}

std::set<std::string> shard_names(const fs::path& checkpoint) {
  if (checkpoint.extension() != ".json") return {checkpoint.filename()};
  const JsonObject index = JsonObject::read(checkpoint);
  return with_context(checkpoint, [&] {
    const auto homes = index.get<JsonObject>("weight_map");
    std::set<std::string> names;
    for (const std::string& tensor : homes.keys()) names.insert(homes.get<std::string>(tensor));
    for (const std::string& name : names) check_plain_name(name);
    return names;
  });
}

RawTensors read_checkpoint(const fs::path& checkpoint) {
  RawTensors tensors;
  for (const std::string& name : shard_names(checkpoint)) {
    const fs::path shard = checkpoint.parent_path() / name;
    tensors.merge(shard.extension() == ".safetensors" ? read_safetensors(shard).tensors : read_torch_file(shard));
  }
  return tensors;
}

}  // namespace heed
