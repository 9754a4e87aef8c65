// The uncompressed zip archives that `torch.save` writes.
#pragma once

#include <map>
#include <string_view>

namespace heed {

/// The name and bytes of each member, as views into `archive`. Reads ZIP64 too. Throws Error if a member is compressed
/// or anything lies outside the archive.
std::map<std::string_view, std::string_view> zip_members(std::string_view archive);

}  // namespace heed
