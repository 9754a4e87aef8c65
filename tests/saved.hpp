// Text as other programs save it.
#pragma once

#include <iconv.h>
#include <zlib.h>

#include <string>
#include <vector>

#include "data/lines.hpp"
#include "scratch.hpp"
#include "warnings.hpp"

namespace heed::test {

using Lines = std::vector<std::string>;

inline std::string encoded(std::string text, const char* encoding) {
  std::string bytes(4 * text.size() + 4, '\0');
  char* in = text.data();
  char* out = bytes.data();
  std::size_t in_left = text.size();
  std::size_t out_left = bytes.size();
  iconv_t converter = iconv_open(encoding, "UTF-8");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) throw std::runtime_error(std::string("the text does not fit ") + encoding);
  bytes.resize(bytes.size() - out_left);
  return bytes;
}

inline std::string gzipped(const std::string& bytes, int level = 1) {
  const Scratch scratch;
  gzFile file = gzopen((scratch / "packed").c_str(), ("wb" + std::to_string(level)).c_str());
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return slurp(scratch / "packed");
}

inline std::string joined(const Lines& lines, const std::string& ending = "\n") {
  std::string text;
  for (const std::string& line : lines) text.append(line).append(ending);
  return text;
}

}  // namespace heed::test
