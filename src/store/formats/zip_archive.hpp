// The uncompressed zip archives that `torch.save` writes.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace heed {

/// Each member by its name, as a view into `bytes`. Reads ZIP64 too. Throws Error if a member is compressed
/// or anything lies outside the archive.
std::map<std::string, std::string_view> zip_members(std::string_view bytes);

}  // namespace heed
