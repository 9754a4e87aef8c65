#include "store/formats/checksums.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "support/json.hpp"

namespace heed {
namespace {

constexpr std::size_t checksum_digits = 16;

std::string xxh3(std::string_view bytes) { return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size())); }

std::string header_checksum(const RawTensors& tensors, const Metadata& metadata) {
  nlohmann::json all = nlohmann::json::array({metadata});
  for (const auto& [name, tensor] : tensors) all.push_back({name, dtype_name(tensor.type), tensor.shape});
  return xxh3(compact_json(all));
}

std::string damaged(std::string_view part) {
  return fmt::format("{} does not match its checksum, so the file is damaged or was changed; restore it from a copy",
                     part);
}

}  // namespace

std::string checksums_of(const RawTensors& tensors, const Metadata& metadata) {
  std::string sums = header_checksum(tensors, metadata);
  for (const auto& [name, tensor] : tensors) sums += xxh3({tensor.read().get(), tensor.byte_count()});
  return sums;
}

void attach_checksums(Safetensors& contents, const std::string& file) {
  const auto entry = contents.metadata.extract(checksums_key);
  if (!entry) return;
  std::string_view sums = entry.mapped();
  if (sums.size() != checksum_digits * (contents.tensors.size() + 1) ||
      !sums.starts_with(header_checksum(contents.tensors, contents.metadata))) {
    throw Error(fmt::format("{}: {}", file, damaged("the header")));
  }
  for (auto& [name, tensor] : contents.tensors) {
    sums.remove_prefix(checksum_digits);
    tensor.read = [file, key = name, plain = tensor, sum = std::string(sums.substr(0, checksum_digits))] {
      std::shared_ptr<const char> bytes = plain.read();
      if (xxh3({bytes.get(), plain.byte_count()}) == sum) return bytes;
      throw Error(fmt::format("{}: {}", file, damaged("tensor '" + key + "'")));
    };
  }
}

}  // namespace heed
