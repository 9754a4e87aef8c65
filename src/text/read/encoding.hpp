// Recognising and converting the encodings of text files. Errors give the cause alone, without the place.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace heed {

/// Converts a stream to UTF-8.
class Transcoder {
 public:
  /// Throws UsageError if iconv does not know the encoding.
  explicit Transcoder(std::string encoding);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(converter_); }

  /// Moves all whole characters from `bytes` to `text`. Throws Error at one that is invalid, or cut off by the `end`.
  void convert(std::string& bytes, std::string& text, bool end);

 private:
  std::string encoding_;
  iconv_t converter_;
};

struct EncodingChoice {
  std::string encoding;  ///< empty for UTF-8
  std::string warning;
};

/// The encoding of a file that begins with `head`, when the user asked for `requested` or for nothing. One request
/// covers all of a command's files, so a file that is plainly Unicode overrules it. Throws Error for an archive.
EncodingChoice choose_encoding(std::string_view head, const std::string& requested);

/// Reads lines as Windows-1252 for as long as all of them together look like one Western European language. Text in
/// other encodings soon breaks that: it yields mixtures of letters that no language has, or symbols inside words.
class WesternGuess {
 public:
  /// Converts the line and returns true, or leaves it and returns false.
  bool convert(std::string& line);

 private:
  std::u32string letters_;
};

}  // namespace heed
