#include "text/read/encoding.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include <heed/error.hpp>

#include "support/utf8.hpp"

namespace heed {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes;
  const char* meaning;
};

constexpr std::array<Signature, 5> byte_order_marks{{
    {"\xEF\xBB\xBF", ""},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

constexpr std::array<Signature, 6> other_formats{{
    {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "an Office document; save it as CSV"},
    {"\xFD\x37zXZ", "packed with xz; unpack it first"},
    {"BZh91AY", "packed with bzip2; unpack it first"},
    {"\x28\xB5\x2F\xFD", "packed with zstd; unpack it first"},
    {"PAR1\x15", "a Parquet file; export it as JSON Lines or CSV"},
}};

/// Mostly Latin text in UTF-16 has a zero in every other byte, and next to none in the rest.
const char* utf16_without_mark(std::string_view head) {
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  const auto dominates = [&](int parity) {
    return zeros[parity] > head.size() / 4 && zeros[parity] > 20 * zeros[1 - parity];
  };
  return dominates(1) ? "UTF-16LE" : dominates(0) ? "UTF-16BE" : nullptr;
}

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

bool is_letter(char32_t code) {
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL;
}

char32_t lower(char32_t code) { return static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))); }
bool among(std::u32string_view set, char32_t code) { return set.find(code) != std::u32string_view::npos; }

/// Whether a character beyond ASCII is at home between these neighbours.
bool fits_between(char32_t before, char32_t code, char32_t after) {
  if (!is_letter(code)) {
    if (code == U'‘' && after == 's') return true;  // typed for an apostrophe
    const bool in_word = is_letter(before) && is_letter(after);
    return among(U"’´–—…\u00A0\u00AD", code) || (!in_word && among(U"‘‚“”„«»€£°§©®™•¡¿×²½", code));
  }
  const auto is_accented = [](char32_t neighbour) { return neighbour >= 0x80 && is_letter(neighbour); };
  const bool capital_after_small = lower(code) != code && is_letter(before) && lower(before) == before;
  return !capital_after_small && !(is_accented(before) && is_accented(after));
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

EncodingChoice choose_encoding(std::string_view head, const std::string& requested) {
  for (const Signature& mark : byte_order_marks)
    if (head.starts_with(mark.bytes)) return {mark.meaning, ""};
  for (const Signature& format : other_formats)
    if (head.starts_with(format.bytes)) throw Error(fmt::format("this is not text but {}", format.meaning));
  if (!requested.empty()) {
    if (!is_utf8_rather_than(requested, head)) return {requested, ""};
    return {"", fmt::format("this file is UTF-8, so it is not read as {}", requested)};
  }
  if (const char* wide = utf16_without_mark(head)) return {wide, fmt::format("not UTF-8, so it is read as {}", wide)};
  return {};
}

bool WesternGuess::convert(std::string& line) {
  // French, German, Spanish and Dutch, which borrow from each other; Portuguese; Italian and Catalan; the Nordic ones.
  constexpr std::array alphabets{U"áàâäçéèêëíîïñóôöœúùûüß"sv, U"áàâãçéêíóôõúü"sv, U"àçéèíìïóòúùü"sv, U"åäæéöøü"sv};
  std::string bytes = line;
  std::string text;
  try {
    Transcoder("WINDOWS-1252").convert(bytes, text, true);
  } catch (const Error&) {
    return false;
  }
  std::u32string codes = U" ";
  for (std::string_view rest = text; !rest.empty();) codes += take_character(rest).code;
  codes += U' ';
  for (std::size_t i = 1; i + 1 < codes.size(); ++i) {
    if (codes[i] < 0x80) continue;
    if (!fits_between(codes[i - 1], codes[i], codes[i + 1])) return false;
    if (is_letter(codes[i]) && !among(letters_, lower(codes[i]))) letters_ += lower(codes[i]);
  }
  const auto holds_all = [&](std::u32string_view alphabet) {
    return letters_.find_first_not_of(alphabet) == std::u32string::npos;
  };
  if (std::ranges::none_of(alphabets, holds_all)) return false;
  line = std::move(text);
  return true;
}

}  // namespace heed
