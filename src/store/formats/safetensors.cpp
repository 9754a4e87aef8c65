#include "store/formats/safetensors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "store/formats/byte_reader.hpp"
#include "store/formats/checksums.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace heed {
namespace {

constexpr const char* metadata_key = "__metadata__";

using Extent = std::pair<std::int64_t, std::int64_t>;

Extent extent_of(const JsonObject& entry) {
  const auto offsets = entry.get<std::vector<std::int64_t>>("data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1]) throw Error("its offsets are impossible");
  return {offsets[0], offsets[1]};
}

DType dtype_of(const JsonObject& entry) {
  const auto name = entry.get<std::string>("dtype");
  if (const auto type = dtype_named(name)) return *type;
  throw Error(fmt::format("heed does not read the type '{}'; save the tensor as F32, F16 or BF16", name));
}

/// The format asks for this, and it means that all tensors together are no larger than the file.
void check_tiling(std::vector<Extent> extents, std::size_t data_size) {
  std::sort(extents.begin(), extents.end());
  std::int64_t end = 0;
  for (const Extent& extent : extents) {
    if (extent.first != end) throw Error("the tensors overlap or leave a gap, so the header is damaged");
    end = extent.second;
  }
  if (static_cast<std::size_t>(end) != data_size) throw Error("bytes follow the last tensor, so the file is damaged");
}

Safetensors parse(const std::shared_ptr<const MappedFile>& file) {
  check_not_a_pointer(file->bytes());
  ByteReader reader(file->bytes());
  const auto header_size = reader.number<std::uint64_t>();
  if (!reader.rest().starts_with('{')) throw Error("this is not a safetensors file");
  const JsonObject header = JsonObject::parse(reader.take(header_size));

  Safetensors result;
  std::vector<Extent> extents;
  for (const std::string& name : header.keys()) {
    if (name == metadata_key) continue;
    with_context(fmt::format("tensor '{}'", name), [&] {
      const auto entry = header.get<JsonObject>(name);
      const auto [begin, end] = extents.emplace_back(extent_of(entry));
      const std::string_view bytes = ByteReader(reader.rest(), begin).take(end - begin);
      result.tensors.emplace(name, mapped_tensor(dtype_of(entry), entry.get<Dimensions>("shape"), file, bytes));
    });
  }
  check_tiling(std::move(extents), reader.rest().size());
  const JsonObject metadata = header.get(metadata_key, JsonObject());
  for (const std::string& key : metadata.keys()) result.metadata[key] = metadata.get<std::string>(key);
  return result;
}

using Entry = const RawTensors::value_type*;

/// The length, then the JSON, padded with spaces.
std::string header_for(const std::vector<Entry>& entries, const Metadata& metadata) {
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::int64_t end = 0;
  for (const Entry entry : entries) {
    const auto& [name, tensor] = *entry;
    if (name == metadata_key) throw Error(fmt::format("a tensor cannot be named {}", metadata_key));
    const std::int64_t begin = std::exchange(end, end + static_cast<std::int64_t>(tensor.byte_count()));
    header[name] = {{"dtype", dtype_name(tensor.type)}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  constexpr std::size_t alignment = 64;
  std::string text = std::string(sizeof(std::uint64_t), '\0') + compact_json(header);
  text.resize((text.size() + alignment - 1) / alignment * alignment, ' ');
  const std::uint64_t length = text.size() - sizeof length;
  std::memcpy(text.data(), &length, sizeof length);
  return text;
}

}  // namespace

Safetensors read_safetensors(const std::filesystem::path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  Safetensors contents = with_context(file, [&] { return parse(mapped); });
  attach_checksums(contents, file.string());
  return contents;
}

void write_safetensors(const std::filesystem::path& file, const RawTensors& tensors, const Metadata& metadata,
                       Checksums checksums) {
  // The format allows no gaps; with the widest types first, every tensor is aligned without them.
  std::vector<Entry> entries;
  for (const std::size_t size : {8, 4, 2, 1}) {
    for (const auto& entry : tensors) {
      if (dtype_size(entry.second.type) == size) entries.push_back(&entry);
    }
  }
  Metadata notes = metadata;
  if (checksums == Checksums::yes) notes[checksums_key] = checksums_of(tensors, metadata);
  AtomicFile out(file);
  out.write(header_for(entries, notes));
  for (const Entry entry : entries) out.write({entry->second.read().get(), entry->second.byte_count()});
  out.commit();
}

void write_safetensors(const std::filesystem::path& file, const WeightMap& weights, const Metadata& metadata,
                       Checksums checksums) {
  RawTensors tensors;
  for (const auto& [name, weight] : weights) {
    tensors[name] = {DType::f32, weight.shape,
                     [&read = weight.read] { return std::reinterpret_pointer_cast<const char>(read()); }};
  }
  write_safetensors(file, tensors, metadata, checksums);
}

}  // namespace heed
