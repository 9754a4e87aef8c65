#include "train/run_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <heed/error.hpp>

namespace heed {
namespace {

/// Whether the folder is as a run leaves it that stops before its first checkpoint. Hidden files are half-written ones.
bool holds_only_a_beginning(const std::filesystem::path& folder) {
  using namespace run_files;
  constexpr std::array own = {checkpoints, history, settings, curves, snapshots};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (entry.path().lexically_relative(folder / snapshots).string().starts_with("step-")) continue;
    if (name.starts_with('.') || (name.starts_with(validation) && (name.ends_with(".txt") || name.ends_with(".jsonl"))))
      continue;
    if (std::ranges::count(own, name) == 0) return false;
  }
  return is_directory(folder / checkpoints);
}

}  // namespace

RunFolder::RunFolder(std::filesystem::path path, bool resume) : path_(std::move(path)), is_new_(!exists(path_)) {
  if (!is_new_ && !is_directory(path_)) {
    throw Error(fmt::format("{} is a file; --out needs a new or empty folder", path_.string()));
  }
  make_folder(path_);
  lock_.emplace(path_);
  check_contents(resume);
}

RunFolder::~RunFolder() {
  std::error_code not_empty;
  if (is_new_) std::filesystem::remove(path_, not_empty);
}

void RunFolder::check_contents(bool resume) const {
  if (is_empty(path_) || (resume && has_checkpoint())) return;
  const std::string name = path_.string();
  const bool only_begun = holds_only_a_beginning(path_);
  if (resume && only_begun) return;
  if (has_checkpoint() || only_begun) {
    throw Error(fmt::format("{} already holds a training run; add --resume to go on, or choose another --out", name));
  }
  if (has_model()) {
    throw Error(
        fmt::format("{0} already holds a model, and no checkpoint to resume from; choose another --out, with "
                    "--init {0} to start from that model",
                    name));
  }
  throw Error(fmt::format("{} is not empty; --out needs a new or empty folder", name));
}

void RunFolder::claim() const {
  make_folder(checkpoint().parent_path());
  sync_folder(path_);
  remove_partial_files(path_);
  remove_partial_files(checkpoint().parent_path());
}

}  // namespace heed
