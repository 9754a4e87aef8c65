#include "store/formats/zip_archive.hpp"

#include <algorithm>
#include <cstdint>

#include "store/formats/byte_reader.hpp"

namespace heed {
namespace {

/// A reader that stands after the signature at `offset`.
ByteReader record(std::string_view archive, std::uint64_t offset, std::string_view signature) {
  ByteReader reader(archive, offset);
  if (reader.take(signature.size()) != signature) throw Error("the zip archive is damaged; copy or download it again");
  return reader;
}

struct Directory {
  std::uint64_t members = 0;
  std::uint64_t offset = 0;
};

Directory find_directory(std::string_view archive) {
  constexpr std::size_t longest_end_record = 22 + 0xFFFF;
  constexpr std::size_t locator_size = 20;
  const std::size_t tail = archive.size() - std::min(archive.size(), longest_end_record);
  const std::size_t found = archive.substr(tail).rfind("PK\5\6");
  const std::size_t end = found == std::string_view::npos ? archive.size() : tail + found;
  ByteReader reader = record(archive, end, "PK\5\6");

  if (end >= locator_size && archive.substr(end - locator_size).starts_with("PK\6\7")) {
    reader = record(archive, ByteReader(archive, end - 12).number<std::uint64_t>(), "PK\6\6");
    reader.take(28);  // size of the record, versions, disks
    const auto members = reader.number<std::uint64_t>();
    reader.take(8);  // size of the directory
    return {members, reader.number<std::uint64_t>()};
  }
  reader.take(6);  // disks
  const auto members = reader.number<std::uint16_t>();
  reader.take(4);  // size of the directory
  return {members, reader.number<std::uint32_t>()};
}

/// The 64-bit values of the fields that overflowed, in their order.
ByteReader zip64_fields(ByteReader extras) {
  while (!extras.rest().empty()) {
    const auto id = extras.number<std::uint16_t>();
    const std::string_view field = extras.take(extras.number<std::uint16_t>());
    if (id == 1) return ByteReader(field);
  }
  return extras;
}

std::string_view member_bytes(std::string_view archive, std::uint64_t offset, std::uint64_t size) {
  ByteReader local = record(archive, offset, "PK\3\4");
  local.take(22);  // what the directory also says
  const auto name_size = local.number<std::uint16_t>();
  local.take(name_size + local.number<std::uint16_t>());
  return local.take(size);
}

}  // namespace

std::map<std::string_view, std::string_view> zip_members(std::string_view archive) {
  const Directory directory = find_directory(archive);
  std::map<std::string_view, std::string_view> members;
  ByteReader reader(archive, directory.offset);
  for (std::uint64_t i = 0; i < directory.members; ++i) {
    reader = record(reader.rest(), 0, "PK\1\2");
    reader.take(6);  // versions, flags
    if (reader.number<std::uint16_t>() != 0)
      throw Error("the zip archive is compressed, which `torch.save` never does");
    reader.take(8);  // time, checksum
    std::uint64_t packed_size = reader.number<std::uint32_t>();
    std::uint64_t size = reader.number<std::uint32_t>();
    const auto name_size = reader.number<std::uint16_t>();
    const auto extras_size = reader.number<std::uint16_t>();
    const auto comment_size = reader.number<std::uint16_t>();
    reader.take(8);  // disk, attributes
    std::uint64_t offset = reader.number<std::uint32_t>();
    const std::string_view name = reader.take(name_size);
    ByteReader wide = zip64_fields(ByteReader(reader.take(extras_size)));
    reader.take(comment_size);
    for (std::uint64_t* field : {&size, &packed_size, &offset}) {
      if (*field == 0xFFFFFFFF) *field = wide.number<std::uint64_t>();
    }
    members.emplace(name, member_bytes(archive, offset, size));
  }
  return members;
}

}  // namespace heed
