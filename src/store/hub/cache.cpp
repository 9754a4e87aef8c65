#include "store/hub/cache.hpp"

#include <algorithm>
#include <cstdlib>

#include "support/files.hpp"
#include "support/system.hpp"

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

fs::path expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

}  // namespace

bool is_hub_name(std::string_view name) {
  const std::size_t slash = name.find('/');
  return is_name_part(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_name_part(name.substr(slash + 1)));
}

bool is_hash(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

fs::path hub_cache_folder() {
  if (const std::string cache = environment("HF_HUB_CACHE"); !cache.empty()) return expand_home(cache);
  if (const std::string home = environment("HF_HOME"); !home.empty()) return expand_home(home) / "hub";
  const std::string caches = environment("XDG_CACHE_HOME");
  return expand_home(caches.empty() ? "~/.cache" : caches) / "huggingface" / "hub";
}

CachedRepository::CachedRepository(std::string_view hub_name, const fs::path& cache) {
  std::string flat = "models--";
  for (const char c : hub_name) flat += c == '/' ? "--" : std::string(1, c);
  folder_ = cache / flat;
}

std::optional<fs::path> CachedRepository::current_snapshot() const {
  std::error_code error;
  if (!fs::exists(main_ref(), error)) return std::nullopt;
  std::string commit = read_file(main_ref(), 1024);
  commit.erase(commit.find_last_not_of(" \r\n") + 1);
  if (commit.find('/') != std::string::npos || !fs::exists(snapshot(commit) / "config.json", error))
    return std::nullopt;
  return snapshot(commit);
}

}  // namespace heed
