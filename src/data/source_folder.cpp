#include "data/source_folder.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>

#include <heed/error.hpp>

#include "data/lines.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

constexpr std::array generated_names{"*.lock",   "*-lock.json",  "*-lock.yaml", "*.lock.json",   "*.lockfile",
                                     "go.sum",   "node_modules", "__pycache__", "*.min.js",      "*.min.css",
                                     "*.js.map", "*.css.map",    "*.egg-info",  "*.heed-tokens", "npm-shrinkwrap.json"};

/// A line of a `.gitignore`.
struct IgnoreRule {
  std::size_t depth;               ///< of the folder that the file lies in
  std::vector<std::string> parts;  ///< of the pattern, between its slashes
  bool negated, folders_only;
};

void read_ignore_rules(const fs::path& file, std::size_t depth, std::vector<IgnoreRule>& rules) {
  for (std::string line : read_lines(file)) {
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.empty() || line.starts_with('#')) continue;
    IgnoreRule rule{depth, {}, line.starts_with('!'), line.ends_with('/')};
    line = line.substr(rule.negated ? 1 : 0, line.size() - int{rule.negated} - int{rule.folders_only});
    if (line.find('/') == std::string::npos) rule.parts.emplace_back("**");
    for (const fs::path& part : fs::path(line).relative_path()) rule.parts.push_back(part);
    rules.push_back(std::move(rule));
  }
}

/// `**` stands for any number of names, and at the end for at least one.
bool matches_path(std::span<const std::string> pattern, std::span<const std::string> names) {
  std::vector<bool> reached(names.size() + 1);  // for each count of names, whether the pattern so far matches them
  reached[0] = true;
  for (const std::string& part : pattern) {
    const bool is_any = part == "**";
    if (!is_any || &part == &pattern.back()) {
      for (std::size_t i = names.size(); i > 0; --i)
        reached[i] = reached[i - 1] && fnmatch(part.c_str(), names[i - 1].c_str(), 0) == 0;
      reached[0] = false;
    }
    for (std::size_t i = 1; is_any && i <= names.size(); ++i) reached[i] = reached[i] || reached[i - 1];
  }
  return reached.back();
}

bool holds_model_or_run(const fs::path& folder) {
  return (exists(folder / "config.json") && exists(folder / "model.safetensors")) ||
         (exists(folder / "checkpoint") && exists(folder / "log.jsonl"));
}

/// `names` lead from the outermost folder to the entry.
bool is_left_out(const fs::directory_entry& entry, std::span<const std::string> names,
                 std::span<const IgnoreRule> rules) {
  const auto is_named = [&](const char* pattern) { return fnmatch(pattern, names.back().c_str(), 0) == 0; };
  if (std::ranges::any_of(generated_names, is_named) || (entry.is_directory() && holds_model_or_run(entry)))
    return true;
  bool is_ignored = false;
  for (const IgnoreRule& rule : rules) {
    if ((entry.is_directory() || !rule.folders_only) && matches_path(rule.parts, names.subspan(rule.depth)))
      is_ignored = !rule.negated;
  }
  return is_ignored;
}

void add_entries(const fs::path& folder, std::vector<std::string> names, std::vector<IgnoreRule> rules, bool takes_all,
                 FolderListing& listing) {
  if (!takes_all && is_regular_file(folder / ".gitignore"))
    read_ignore_rules(folder / ".gitignore", names.size(), rules);
  names.emplace_back();
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    names.back() = entry.path().filename();
    if (names.back().starts_with('.')) continue;
    if (!takes_all && is_left_out(entry, names, rules)) {
      listing.left_out.push_back(entry.path());
    } else if (entry.is_regular_file()) {
      listing.files.push_back(entry.path());
    } else if (entry.is_directory() && !entry.is_symlink()) {
      add_entries(entry, names, rules, takes_all, listing);
    }
  }
}

}  // namespace

FolderListing list_folder(const fs::path& folder, bool takes_all) {
  FolderListing listing;
  try {
    add_entries(folder, {}, {}, takes_all, listing);
  } catch (const fs::filesystem_error& fault) {
    throw Error(fmt::format("{}: cannot list the folder: {}", folder.string(), fault.code().message()));
  }
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.left_out);
  return listing;
}

bool is_marked_as_generated(std::string_view head) {
  head = head.substr(0, 500);
  const auto says = [&](std::string_view words) { return head.find(words) != std::string_view::npos; };
  return says("@generated") || (says("enerated") && says("DO NOT EDIT"));
}

}  // namespace heed
