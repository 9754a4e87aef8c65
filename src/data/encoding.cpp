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
#include "support/words.hpp"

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

/// Windows saves supersets of these encodings, and browsers read them so. In iconv's Shift_JIS, a backslash is a yen
/// sign.
std::string as_windows_saves(const std::string& encoding) {
  const std::string name = replace_all(case_folded(encoding), "_", "-");
  if (name == "shift-jis" || name == "sjis") return "CP932";
  return name == "euc-kr" ? "CP949" : encoding;
}

bool is_high(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }

/// Words of other scripts than Latin are runs of bytes beyond ASCII.
bool could_be_latin(std::string_view sample) {
  const std::string high_word(5, '\x80');
  return std::ranges::search(sample, high_word, {}, is_high, is_high).empty();
}

/// Whether each byte beyond ASCII is punctuation or a letter that Western languages use much, and others' code pages
/// have in the same place or hardly use.
bool is_plainly_western(std::string_view sample) {
  // In Windows-1252 these are €‚„…‘’“”•–—™, the no-break space, §©«®°»ÄÉÖÜßàáâäåçéëíîóôöúü.
  constexpr std::string_view usual =
      "\x80\x82\x84\x85\x91\x92\x93\x94\x95\x96\x97\x99\xA0\xA7\xA9\xAB\xAE\xB0\xBB\xC4\xC9\xD6\xDC\xDF\xE0\xE1\xE2\xE4"
      "\xE5\xE7\xE9\xEB\xED\xEE\xF3\xF4\xF6\xFA\xFC";
  return could_be_latin(sample) &&
         std::ranges::all_of(sample, [&](char byte) { return !is_high(byte) || usual.find(byte) != usual.npos; });
}

}  // namespace

Transcoder::Transcoder(std::string encoding)
    : encoding_(std::move(encoding)), converter_(iconv_open("UTF-8", as_windows_saves(encoding_).c_str())) {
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
  static const auto guess = reinterpret_cast<decltype(&heed_guess_encoding_1)>(module_symbol(
      "charset", "heed_guess_encoding_1",
      "this is not UTF-8, and this heed was built without ICU; name the file's encoding with --encoding"));
  std::vector<EncodingGuess> guesses;
  guess(sample, guesses);
  constexpr int merely_possible = 10;
  std::erase_if(guesses, [](const EncodingGuess& each) {
    return each.confidence <= merely_possible || each.name.starts_with("IBM") || each.name == "UTF-8";
  });
  // On a few words ICU's first guess is often wrong, but then its confidence is low or the second guess is close.
  const bool is_long = std::ranges::count_if(sample, is_high) >= 1000;
  const int first = guesses.empty() ? 0 : guesses[0].confidence,
            second = guesses.size() < 2 ? 0 : guesses[1].confidence;
  if (is_long ? first > 0 : first >= 40 && first >= second + 15) {
    const std::string& name = guesses[0].name;
    return name == "ISO-8859-1" ? "windows-1252" : name == "ISO-8859-8-I" ? "ISO-8859-8" : name;
  }
  if (is_long ? could_be_latin(sample) : is_plainly_western(sample)) return "windows-1252";
  throw Error("this is not UTF-8, and the text does not show which encoding it has; name that with --encoding");
}

}  // namespace heed
