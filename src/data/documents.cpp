#include "data/documents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "data/column.hpp"

namespace heed {
namespace {

using TakePart = std::function<void(std::string_view, bool)>;

std::vector<std::string> files_below(const std::filesystem::path& folder) {
  std::vector<std::string> files;
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.push_back(entry->path());
      }
    }
  } catch (const std::filesystem::filesystem_error& fault) {
    throw Error(fmt::format("{}: cannot list the folder: {}", folder.string(), fault.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

bool is_named_as_table(std::filesystem::path file) {
  const auto is_among = [&](std::initializer_list<std::string_view> extensions) {
    std::string own = file.extension();
    std::ranges::transform(own, own.begin(), [](unsigned char c) { return std::tolower(c); });
    return std::ranges::count(extensions, own) > 0;
  };
  if (is_among({".gz", ".xz", ".bz2", ".zst", ".zip"})) file = file.stem();
  return is_among({".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx"});
}

void read_whole(const std::string& path, const ReadOptions& options, const TakePart& take, bool& has_begun) {
  std::vector<std::string> warnings;  // of no use for a file that turns out not to be text
  TextStream stream(path, {options.encoding, [&](std::string_view warning) { warnings.emplace_back(warning); }});
  std::size_t line = 1;
  std::string part;
  for (bool more = true; more; part.clear()) {
    try {
      more = stream.read(part);
    } catch (const Error& fault) {
      throw Error(fmt::format("{}:{}: {}", stream.name(), line, fault.what()));
    }
    const auto zero = std::ranges::find(part, '\0');
    line += std::count(part.begin(), zero, '\n');
    if (zero != part.end())
      throw Error(fmt::format("{}:{}: the line holds a zero byte, which text does not", stream.name(), line));
    for (const std::string& warning : std::exchange(warnings, {}))
      if (options.warn) options.warn(warning);
    if (!part.empty()) take(part, !std::exchange(has_begun, true));
  }
}

void read_folder(const std::string& folder, const ReadOptions& options,
                 const std::function<void(const std::string&, bool&)>& read_one) {
  std::size_t skipped = 0;
  std::string first_cause;
  for (const std::string& file : files_below(folder)) {
    bool has_begun = false;
    try {
      read_one(file, has_begun);
    } catch (const Error& fault) {
      if (has_begun) throw;
      if (skipped++ == 0) first_cause = fault.what();
    }
  }
  if (skipped > 0 && options.warn)
    options.warn(fmt::format("{}: passed over {} {} that cannot be read as text, such as {}", folder, skipped,
                             skipped == 1 ? "file" : "files", first_cause));
}

}  // namespace

void for_each_document(const DocumentFiles& files, const ReadOptions& options, const TakePart& take) {
  const auto read_one = [&](const std::string& file, bool& has_begun) {
    if (!files.column && !is_named_as_table(file)) return read_whole(file, options, take, has_begun);
    read_column(
        file, files.column.value_or(""), [&](std::string_view cell) { take(cell, has_begun = true); }, options);
  };
  for (const std::string& path : files.paths) {
    std::error_code absent;
    bool has_begun = false;
    std::filesystem::is_directory(path, absent) ? read_folder(path, options, read_one) : read_one(path, has_begun);
  }
}

std::vector<std::string> read_documents(const DocumentFiles& files, const ReadOptions& options) {
  std::vector<std::string> documents;
  for_each_document(files, options, [&](std::string_view part, bool starts_document) {
    (starts_document ? documents.emplace_back() : documents.back()) += part;
  });
  return documents;
}

}  // namespace heed
