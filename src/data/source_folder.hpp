// Which of a folder's files hold text that somebody wrote.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

struct FolderListing {
  std::vector<std::string> files;     ///< in the order of their paths
  std::vector<std::string> left_out;  ///< files and folders, but not the hidden ones
};

/// The files in `folder` and below that are not hidden. Unless it `takes_all`, it also leaves out what a `.gitignore`
/// in or below it names, what has the name of a generated file, and the folders of models and runs.
FolderListing list_folder(const std::filesystem::path& folder, bool takes_all = false);

/// Whether the start of a file says that a program wrote it.
bool is_marked_as_generated(std::string_view head);

}  // namespace heed
