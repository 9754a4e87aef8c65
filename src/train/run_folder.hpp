// The folder that a run writes to.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "support/files.hpp"

namespace heed {

/// What a run writes beside the model.
namespace run_files {
inline constexpr std::string_view checkpoints = "checkpoint";
inline constexpr std::string_view snapshots = "snapshots";
inline constexpr std::string_view history = "log.jsonl";
inline constexpr std::string_view settings = "settings.json";
inline constexpr std::string_view curves = "curves.svg";
/// How the names of a task's validation files start.
inline constexpr std::string_view validation = "valid.";
}  // namespace run_files

/// Holds the folder's lock while it lives. A folder that it made and that stayed empty is removed again.
class RunFolder {
 public:
  /// Throws Error if another run has the folder, or if writing there could overwrite anything but this run's own files.
  RunFolder(std::filesystem::path path, bool resume);
  ~RunFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path checkpoint() const { return path_ / run_files::checkpoints / "state.safetensors"; }
  bool has_checkpoint() const { return exists(checkpoint()); }
  bool has_model() const { return exists(path_ / "config.json"); }

  /// Marks the folder as a run's, and clears away what a killed one left half written. Call it before writing.
  void claim() const;

 private:
  void check_contents(bool resume) const;

  std::filesystem::path path_;
  bool is_new_;
  std::optional<FolderLock> lock_;
};

}  // namespace heed
