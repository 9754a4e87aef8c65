#include "train/tasks/translation/corpus/token_cache.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include <heed/error.hpp>

#include "support/system.hpp"
#include "train/fingerprint.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

/// Fewer take a second to tokenize, and a few megabytes to hold.
constexpr std::size_t fewest_cached_pairs = 100'000;
constexpr std::string_view token_extension = ".heed-tokens";

TokenFileKey key_for(const TrainingPairs& pairs, const Tokenizing& how) {
  Fingerprint fingerprint;
  fingerprint.add(pairs.fingerprint, how.max_length, how.prefix);
  for (const auto& [name, bytes] : tokenizer_files(how.tokenizers)) fingerprint.add(name, bytes);
  return {fingerprint.value(), how.tokenizers.source->size(), how.tokenizers.target->size(), how.max_length};
}

/// Other runs may be at work here, so there is no lock, and it takes age to tell that a file is abandoned.
void remove_older(const fs::path& folder, std::string_view extension, std::chrono::hours age) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != extension) continue;
    std::error_code gone;
    const auto written = entry.last_write_time(gone);
    if (!gone && written < fs::file_time_type::clock::now() - age) fs::remove(entry.path(), ignored);
  }
}

TrainingTokens from_cache(const TrainingPairs& pairs, const Tokenizing& how, const fs::path& folder, ThreadPool& pool,
                          const Warn& warn) {
  const TokenFileKey key = key_for(pairs, how);
  const fs::path file = folder / fmt::format("{:016x}{}", key.fingerprint, token_extension);
  if (std::error_code ignored; exists(file, ignored)) {
    try {
      TokenFile tokens = open_token_file(file, key);
      last_write_time(file, fs::file_time_type::clock::now(), ignored);
      return {std::move(tokens), "read from " + file.string()};
    } catch (const Error& fault) {
      warn(fmt::format("{}; tokenizing again", fault.what()));
    }
  }
  make_folder(folder);
  remove_older(folder, partial_extension, std::chrono::hours(1));
  {
    TokenFileWriter writer(file, key.fingerprint);
    writer.commit(tokenize(pairs, how, pool, [&](auto source, auto target) { writer.add(source, target); }));
  }
  return {open_token_file(file, key), "written to " + file.string()};
}

}  // namespace

TrainingTokens training_tokens(const TrainingPairs& pairs, const Tokenizing& how,
                               const std::optional<std::string>& folder, ThreadPool& pool, const Warn& warn) {
  if (folder) return from_cache(pairs, how, *folder, pool, warn);
  if (pairs.count >= fewest_cached_pairs) {
    try {
      TrainingTokens tokens = from_cache(pairs, how, user_cache(), pool, warn);
      remove_older(user_cache(), token_extension, std::chrono::days(30));
      return tokens;
    } catch (const Error& fault) {
      warn(fmt::format("the tokens stay in memory, unless --cache names a folder for them: {}", fault.what()));
    }
  }
  TokenCorpusBuilder corpus;
  const Skipped too_long = tokenize(pairs, how, pool, [&](auto source, auto target) { corpus.add(source, target); });
  return {{std::move(corpus).finish(), too_long}, ""};
}

}  // namespace heed
