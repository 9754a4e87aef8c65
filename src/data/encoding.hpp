// Recognising and converting the encodings of text files. Errors give the cause alone, without the place.
#pragma once

#include <iconv.h>

#include <optional>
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

/// The encoding that a byte-order mark at the start of `head` gives, or else `requested`, or else an XML declaration or
/// a PO header. One request covers all of a command's files, so a file that is plainly UTF-8 overrules it.
std::optional<EncodingChoice> stated_encoding(std::string_view head, const std::string& requested);

/// The likeliest encoding of text that is not UTF-8, by ICU, under a name that iconv knows. Throws Error if there is
/// too little text to tell.
std::string detect_encoding(std::string_view sample);

}  // namespace heed
