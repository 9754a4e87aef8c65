// A tokenized corpus in a file that is used where it lies.
//
// In the machine's byte order: a signature and the key's fingerprint; the tokens, 32 bits each, padded to 64; the
// offsets of TokenCorpus; the numbers of pairs and tokens; the two numbers of `too_long`; and the CRC-32 of all that.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "support/files.hpp"
#include "train/tasks/translation/corpus/skipped.hpp"
#include "train/tasks/translation/corpus/token_corpus.hpp"

namespace heed {

/// What a file must have been made from, and the bounds that its tokens must keep.
struct TokenFileKey {
  std::uint64_t fingerprint = 0;
  int source_vocabulary = 0;
  int target_vocabulary = 0;
  std::size_t max_length = 0;
};

struct TokenFile {
  TokenCorpus corpus;
  Skipped too_long;
};

/// Maps the file, which is never in memory as a whole. Checks every offset and token, and last the checksum; an Error
/// names the file and the cause.
TokenFile open_token_file(const std::filesystem::path& file, const TokenFileKey& key);

/// The file appears at `commit`, whole, or not at all.
class TokenFileWriter {
 public:
  TokenFileWriter(const std::filesystem::path& file, std::uint64_t fingerprint);

  void add(std::span<const Token> source, std::span<const Token> target);
  void commit(const Skipped& too_long);

 private:
  template <class T>
  void write(std::span<const T> values);

  AtomicFile file_;
  Tokens unwritten_;
  std::vector<std::uint64_t> offsets_{0};
  std::uint64_t checksum_ = 0;
};

}  // namespace heed
