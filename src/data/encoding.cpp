#include "data/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include <heed/error.hpp>

#include "data/charset_module.hpp"
#include "support/module.hpp"
#include "support/utf8.hpp"

namespace heed {
namespace {

using namespace std::string_view_literals;

constexpr std::array<std::pair<std::string_view, const char*>, 5> byte_order_marks{{
    {"\xEF\xBB\xBF", ""},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

/// Whether the whole lines of `head` are UTF-8 and would come out otherwise in `encoding`.
bool is_utf8_rather_than(const std::string& encoding, std::string_view head) {
  if (const std::size_t end = head.find_last_of("\r\n"); end != std::string_view::npos) head = head.substr(0, end + 1);
  // Escapes mark the seven-bit encodings of Japanese and Korean.
  if (!is_utf8(head) || head.find_first_of("\0\x1b"sv) != std::string_view::npos) return false;
  const bool is_ascii = std::ranges::all_of(head, [](unsigned char byte) { return byte < 0x80; });
  std::string line_end = "\n\n\n\n";
  std::string converted;
  try {
    std::string bytes = is_ascii ? line_end : std::string(head);
    Transcoder(encoding).convert(bytes, converted, true);
  } catch (const Error&) {
    return true;
  }
  return converted != (is_ascii ? line_end : head);
}

std::string xml_encoding(std::string_view head) {
  const std::string_view declaration = head.starts_with("<?xml ") ? head.substr(0, head.find("?>")) : "";
  const std::size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (quote == std::string_view::npos) return {};
  const std::string_view rest = declaration.substr(quote + 1);
  return std::string(rest.substr(0, rest.find(declaration[quote])));
}

std::string po_encoding(std::string_view head) {
  constexpr std::string_view label = "\"Content-Type: text/plain; charset=";
  const std::size_t start = head.find(label, head.find("msgid \"\""));
  if (start == std::string_view::npos || (head[start - 1] != '\n' && head[start - 1] != ' ')) return {};
  const std::string_view rest = head.substr(start + label.size());
  const std::string_view name = rest.substr(0, rest.find_first_of("\\\""));
  return std::string(name == "CHARSET" || name == "ASCII" ? "" : name);  // what templates say
}

}  // namespace

Transcoder::Transcoder(std::string encoding)
    : encoding_(std::move(encoding)), converter_(iconv_open("UTF-8", encoding_.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1)
    throw UsageError(fmt::format("unknown encoding '{}'; `iconv -l` lists the names, such as windows-1252", encoding_));
}

void Transcoder::convert(std::string& bytes, std::string& text, bool end) {
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  int cause = 0;
  do {
    std::array<char, 4096> chunk;
    char* out = chunk.data();
    std::size_t out_left = chunk.size();
    cause = iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) ? errno : 0;
    text.append(chunk.data(), out);
  } while (cause == E2BIG);
  bytes.erase(0, bytes.size() - in_left);
  if (cause == EILSEQ || (end && !bytes.empty()))
    throw Error(fmt::format("this is not valid {}; name the file's encoding with --encoding", encoding_));
}

std::optional<EncodingChoice> stated_encoding(std::string_view head, const std::string& requested) {
  for (const auto& [mark, encoding] : byte_order_marks)
    if (head.starts_with(mark)) return EncodingChoice{encoding, ""};
  std::string named = requested.empty() ? xml_encoding(head) : requested;
  if (named.empty() && (head.starts_with('#') || head.starts_with("msgid"))) named = po_encoding(head);
  if (named.empty()) return std::nullopt;
  if (!is_utf8_rather_than(named, head)) return EncodingChoice{named, ""};
  return EncodingChoice{"", fmt::format("this file is UTF-8, so it is not read as {}", named)};
}

std::string detect_encoding(std::string_view sample) {
  static const auto detect = reinterpret_cast<decltype(&heed_detect_encoding_1)>(module_symbol(
      "charset", "heed_detect_encoding_1",
      "this is not UTF-8, and this heed was built without ICU; name the file's encoding with --encoding"));
  std::string encoding;
  detect(sample, encoding);
  return encoding;
}

}  // namespace heed
