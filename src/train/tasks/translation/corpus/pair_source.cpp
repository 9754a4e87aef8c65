#include "train/tasks/translation/corpus/pair_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include <heed/error.hpp>

#include "support/files.hpp"
#include "train/fingerprint.hpp"

namespace heed {
namespace {

/// Pairs on disk, in a file that goes with the process however that ends.
class Spool {
 public:
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {
    const AtomicFile never_committed(folder_ / "piped text", Readers::owner);
    file_.open(never_committed.partial(), std::ios::in | std::ios::out | std::ios::binary);
    check();
  }

  void add(const TextPair& pair) {
    const Sizes sizes = {pair.line, pair.source.size(), pair.target.size()};
    file_.write(reinterpret_cast<const char*>(sizes.data()), sizeof sizes) << pair.source << pair.target;
    check();
    ++count_;
  }

  void replay(const TakePair& take) {
    file_.seekg(0);
    TextPair pair;
    for (std::size_t i = 0; i < count_; ++i) {
      Sizes sizes{};
      file_.read(reinterpret_cast<char*>(sizes.data()), sizeof sizes);
      pair.line = sizes[0];
      pair.source.resize(sizes[1]);
      pair.target.resize(sizes[2]);
      file_.read(pair.source.data(), std::ssize(pair.source)).read(pair.target.data(), std::ssize(pair.target));
      check();
      take(pair);
    }
  }

 private:
  using Sizes = std::array<std::size_t, 3>;

  void check() const {
    if (file_) return;
    throw Error(fmt::format("{}: cannot keep a copy of the piped text here: {}; make room, or name a file instead",
                            folder_.string(), std::generic_category().message(errno)));
  }

  std::filesystem::path folder_;
  std::fstream file_;
  std::size_t count_ = 0;
};

bool can_be_read_again(const std::string& path) {
  std::error_code absent;
  return path.empty() || (path != "-" && std::filesystem::is_regular_file(path, absent));
}

class FilePairs {
 public:
  FilePairs(CorpusFiles files, ReadOptions options, const std::filesystem::path& spool_folder)
      : files_(std::move(files)), options_(std::move(options)) {
    if (!can_be_read_again(files_.source) || !can_be_read_again(files_.target) ||
        !std::ranges::all_of(files_.data, can_be_read_again)) {
      spool_.emplace(spool_folder);
    }
  }

  void for_each(const TakePair& take) {
    if (first_ && spool_) return spool_->replay(take);
    Fingerprint seen;
    for_each_pair(files_, options_, [&](TextPair& pair) {
      seen.add(pair.source, pair.target, pair.line);
      if (spool_) spool_->add(pair);
      take(pair);
    });
    if (first_.value_or(seen.value()) != seen.value()) {
      throw Error(fmt::format("{}: the text changed while it was being read; start again once it is complete",
                              file_names(files_)));
    }
    first_ = seen.value();
    options_.warn = [](const auto&) {};
  }

 private:
  CorpusFiles files_;
  ReadOptions options_;
  std::optional<Spool> spool_;
  std::optional<std::uint64_t> first_;
};

}  // namespace

PairSource pairs_in_files(const CorpusFiles& files, const ReadOptions& options,
                          const std::filesystem::path& spool_folder) {
  return [pairs = std::make_shared<FilePairs>(files, options, spool_folder)](const TakePair& take) {
    pairs->for_each(take);
  };
}

PairSource pairs_in_memory(std::vector<TextPair> pairs) {
  for (std::size_t line = 0; TextPair & pair : pairs) pair.line = ++line;
  return [all = std::make_shared<const std::vector<TextPair>>(std::move(pairs))](const TakePair& take) {
    for (TextPair pair : *all) take(pair);
  };
}

std::string file_names(const CorpusFiles& files) {
  return files.data.empty() ? fmt::format("{} and {}", files.source, files.target)
                            : fmt::format("{}", fmt::join(files.data, " and "));
}

}  // namespace heed
