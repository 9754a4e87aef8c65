// The cache that Hugging Face's libraries share: `models--OWNER--NAME/{blobs,refs,snapshots}`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace heed {

/// Whether this is `OWNER/NAME` or `NAME`, spelled as the hub allows.
bool is_hub_name(std::string_view name);

/// Whether this is a Git commit or object id, or a SHA-256, in lower-case hexadecimal.
bool is_hash(std::string_view text);

/// From `HF_HUB_CACHE`, `HF_HOME`, `XDG_CACHE_HOME` or `HOME`, whichever is first set.
std::filesystem::path hub_cache_folder();

/// The places of one model's files. Nothing is created.
class CachedRepository {
 public:
  explicit CachedRepository(std::string_view hub_name, const std::filesystem::path& cache = hub_cache_folder());

  const std::filesystem::path& folder() const { return folder_; }
  /// Contents, named by their hashes.
  std::filesystem::path blobs() const { return folder_ / "blobs"; }
  /// The files of one commit, as links to blobs.
  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  /// A file that holds the commit of the main branch.
  std::filesystem::path main_ref() const { return folder_ / "refs" / "main"; }

  /// The snapshot of the main branch, if it has at least a config.json.
  std::optional<std::filesystem::path> current_snapshot() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace heed
