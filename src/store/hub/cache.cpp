#include "store/hub/cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <heed/error.hpp>

#include "support/files.hpp"
#include "support/system.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

bool is_name_part(std::string_view part) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           c == '.';
  };
  return !part.empty() && part.size() <= 96 && std::all_of(part.begin(), part.end(), allowed) && part.front() != '.' &&
         part.front() != '-' && part.find("..") == std::string_view::npos && part.find("--") == std::string_view::npos;
}

/// Such as `main` or `refs/pr/1`.
bool is_revision(std::string_view text) {
  for (std::size_t slash = 0; (slash = text.find('/')) != std::string_view::npos; text.remove_prefix(slash + 1))
    if (!is_name_part(text.substr(0, slash))) return false;
  return is_name_part(text);
}

fs::path expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

fs::path hub_home() {
  if (const std::string home = environment("HF_HOME"); !home.empty()) return expand_home(home);
  const std::string caches = environment("XDG_CACHE_HOME");
  return expand_home(caches.empty() ? "~/.cache" : caches) / "huggingface";
}

}  // namespace

bool is_hub_flag_set(const char* variable) {
  const std::string value = case_folded(clean_text(environment(variable)));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

HubToken hub_token() {
  if (is_hub_flag_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})
    if (const std::string token = environment(variable); !is_blank(token)) return {std::string(trim(token)), variable};
  const std::string named = environment("HF_TOKEN_PATH");
  const fs::path file = named.empty() ? hub_home() / "token" : expand_home(named);
  std::error_code absent;
  if (!fs::exists(file, absent)) return {};
  return {std::string(trim(read_file(file, 64 << 10))), file.string()};
}

std::optional<HubName> HubName::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  const std::string_view name = text.substr(0, at), revision = at == text.npos ? "main" : text.substr(at + 1);
  const std::size_t slash = name.find('/');
  if (!is_name_part(name.substr(0, slash)) || (slash != name.npos && !is_name_part(name.substr(slash + 1))) ||
      !is_revision(revision))
    return std::nullopt;
  return HubName{std::string(name), std::string(revision)};
}

std::optional<HubName> HubName::with_owner() const {
  if (repository.find('/') != std::string::npos) return std::nullopt;
  for (const auto& [start, owner] : {std::pair{"t5-", "google-t5/"},
                                     {"gpt2", "openai-community/"},
                                     {"distil", "distilbert/"},
                                     {"bert-", "google-bert/"},
                                     {"roberta-", "FacebookAI/"},
                                     {"xlm-roberta-", "FacebookAI/"}})
    if (repository.starts_with(start)) return HubName{owner + repository, revision};
  return std::nullopt;
}

bool is_hash(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

fs::path hub_cache_folder() {
  for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"})
    if (const std::string cache = environment(variable); !cache.empty()) return expand_home(cache);
  return hub_home() / "hub";
}

CachedRepository::CachedRepository(std::string_view hub_name, const fs::path& cache) {
  std::string flat = "models--";
  for (const char c : hub_name) flat += c == '/' ? "--" : std::string(1, c);
  folder_ = cache / flat;
}

std::optional<fs::path> CachedRepository::find(const std::string& revision) const {
  std::error_code error;
  const auto has_config = [&](const std::string& commit) {
    return fs::exists(snapshot(commit) / "config.json", error) ||
           fs::exists(snapshot(commit) / "adapter_config.json", error);
  };
  if (fs::is_regular_file(ref(revision), error)) {
    std::string commit = read_file(ref(revision), 1024);
    commit.erase(commit.find_last_not_of(" \r\n") + 1);
    return commit.find('/') == std::string::npos && has_config(commit) ? std::optional(snapshot(commit)) : std::nullopt;
  }
  std::set<std::string> commits;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "snapshots", error)) {
    const std::string commit = entry.path().filename();
    if (is_hash(commit) && (revision == "main" || commit.starts_with(revision)) && has_config(commit))
      commits.insert(commit);
  }
  if (commits.size() > 1)
    throw Error(fmt::format("{}: it holds the commits {}, and does not say which is '{}'; name one as NAME@COMMIT",
                            folder_.string(), fmt::join(commits, ", "), revision));
  return commits.empty() ? std::nullopt : std::optional(snapshot(*commits.begin()));
}

namespace {

fs::path note_of_lack(const fs::path& snapshot, const std::string& file) {
  return snapshot.parent_path().parent_path() / ".no_exist" / snapshot.filename() / file;
}

}  // namespace

bool is_known_to_lack(const fs::path& snapshot, const std::string& file) {
  return fs::exists(note_of_lack(snapshot, file));
}

void note_lacking(const fs::path& snapshot, const std::string& file) {
  make_folder(note_of_lack(snapshot, file).parent_path());
  write_file(note_of_lack(snapshot, file), "");
}

std::optional<fs::path> find_in_cache(const HubName& name) {
  if (auto found = CachedRepository(name.repository).find(name.revision)) return found;
  if (const std::optional<HubName> full = name.with_owner())
    return CachedRepository(full->repository).find(name.revision);
  const HubName bare{name.repository.substr(name.repository.find('/') + 1)};
  const bool is_same = bare.with_owner().value_or(HubName()).repository == name.repository;
  return is_same ? CachedRepository(bare.repository).find(name.revision) : std::nullopt;
}

}  // namespace heed
