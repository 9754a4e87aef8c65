// The cache that Hugging Face's libraries share: `models--OWNER--NAME/{blobs,refs,snapshots}`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace heed {

struct HubName {
  std::string repository;
  std::string revision = "main";  ///< a branch, a tag, a commit, or a pull request as `refs/pr/N`

  /// From `OWNER/NAME` or `NAME`, spelled as the hub allows, and perhaps `@REVISION`.
  static std::optional<HubName> parse(std::string_view text);
  /// Today's name of a model from the time before owners, such as `gpt2`.
  std::optional<HubName> with_owner() const;
};

/// Whether this is a Git commit or object id, or a SHA-256, in lower-case hexadecimal.
bool is_hash(std::string_view text);

/// From `HF_HUB_CACHE`, `HUGGINGFACE_HUB_CACHE`, `HF_HOME`, `XDG_CACHE_HOME` or `HOME`, whichever is first set.
std::filesystem::path hub_cache_folder();

/// Whether an environment variable is true, as `huggingface_hub` reads it.
bool is_hub_flag_set(const char* variable);

struct HubToken {
  std::string secret;  ///< empty if there is none
  std::string source;  ///< the variable or the file, for messages
};

/// From the environment, or else the one that `hf auth login` saved.
HubToken hub_token();

/// The places of one model's files. Nothing is created.
class CachedRepository {
 public:
  explicit CachedRepository(std::string_view hub_name, const std::filesystem::path& cache = hub_cache_folder());

  const std::filesystem::path& folder() const { return folder_; }
  /// Contents, named by their hashes.
  std::filesystem::path blobs() const { return folder_ / "blobs"; }
  /// The files of one commit, as links to blobs.
  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  /// A file that holds the commit of a branch or a tag.
  std::filesystem::path ref(const std::string& name) const { return folder_ / "refs" / name; }

  /// A snapshot that has at least a config.json, or an adapter's. If the main branch was never fetched, the only commit
  /// that was stands for it; several throw Error.
  std::optional<std::filesystem::path> find(const std::string& revision) const;

 private:
  std::filesystem::path folder_;
};

/// The cache notes the files that the hub was asked for and does not have.
bool is_known_to_lack(const std::filesystem::path& snapshot, const std::string& file);
void note_lacking(const std::filesystem::path& snapshot, const std::string& file);

/// The snapshot that a name stands for, with or without its owner.
std::optional<std::filesystem::path> find_in_cache(const HubName& name);

}  // namespace heed
