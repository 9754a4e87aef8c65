// Downloading a model from the Hugging Face hub into the standard cache.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "store/hub/cache.hpp"
#include "support/errors.hpp"

namespace heed {

struct PullSettings {
  std::string endpoint = "https://huggingface.co";
  HubToken token;
  std::filesystem::path cache = hub_cache_folder();
  /// Called as bytes arrive, and at least once a second; `total` is 0 while it is unknown. Throwing cancels the pull.
  std::function<void(const std::string& file, std::uint64_t done, std::uint64_t total)> progress =
      [](const std::string&, std::uint64_t, std::uint64_t) {};
  Warn warn = [](const std::string&) {};
};

/// Brings the files that heed needs up to the named revision, and returns their folder. What the cache has
/// is not fetched again, an architecture that heed cannot run is refused before its weights, and the name stands for
/// the new files only once they open as a model. Throws Error, which is Unreachable if a server did not answer or stays
/// busy.
std::filesystem::path pull_model(const std::string& text, const PullSettings& settings);

}  // namespace heed
