#include "store/formats/zip_archive.hpp"

#include <functional>
#include <utility>

#include <heed/error.hpp>

#include "data/archive.hpp"

namespace heed {

std::map<std::string, std::string_view> zip_members(std::string_view bytes) {
  std::map<std::string, std::string_view> members;
  const auto archive = archive_module().zip_bytes(bytes);
  while (std::optional<std::string> path = archive->next_file()) {
    const std::string_view member = archive->read();
    const bool is_view =
        std::less_equal()(bytes.begin(), member.begin()) && std::less_equal()(member.end(), bytes.end());
    if (!member.empty() && (!is_view || !archive->read().empty()))
      throw Error("the zip archive is compressed, which `torch.save` never does");
    members.emplace(std::move(*path), member);
  }
  return members;
}

}  // namespace heed
