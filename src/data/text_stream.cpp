#include "data/text_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/bytes.hpp"
#include "data/encoding.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"

namespace heed {
namespace {

bool is_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

/// The length of the longest start of `bytes` that is UTF-8.
std::size_t utf8_length(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();)
    if (!take_character(rest).valid()) return bytes.size() - rest.size() - 1;
  return bytes.size();
}

/// Where the line that holds the byte `at` starts.
std::size_t line_start(std::string_view bytes, std::size_t at) { return bytes.substr(0, at).find_last_of("\r\n") + 1; }

/// A line of UTF-8 is refused when its turn comes, and must not sway the choice of encoding for those before it.
std::string_view before_utf8_line(std::string_view bytes) {
  for (std::size_t start = 0, end = 0; start < bytes.size(); start = end + 1) {
    end = std::min(bytes.find_first_of("\r\n", start), bytes.size());
    const std::string_view line = bytes.substr(start, end - start);
    if (!is_ascii(line) && is_utf8(line) && line.find('\0') == std::string_view::npos) return bytes.substr(0, start);
  }
  return bytes;
}

}  // namespace

struct TextStream::State {
  State(const std::string& path, ReadOptions read_options)
      : name(path == "-" ? "standard input" : path), options(std::move(read_options)), stream(path) {
    if (!options.encoding.empty()) transcoder.emplace(options.encoding);  // to refuse an unknown name at once
  }

  void fill() {
    const auto attempt = [&](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        if (failure.empty()) failure = error.what();
        ended = true;
      }
    };
    attempt([&] { ended = !stream.read(bytes); });
    attempt([&] { decode(); });
  }

  void decode() {
    if (stage == Stage::start) {
      constexpr std::size_t declaration_bytes = 100;
      if (!ended && bytes.size() < declaration_bytes && bytes.find('\n') == std::string::npos) return;
      const std::optional<EncodingChoice> stated = stated_encoding(bytes, options.encoding);
      transcoder.reset();
      if (stated && !stated->encoding.empty()) transcoder.emplace(stated->encoding);
      if (stated && !stated->warning.empty() && options.warn) options.warn(name + ": " + stated->warning);
      const bool starts_with_zero = bytes.find('\0') < 4;  // as UTF-16 and UTF-32 do without a mark
      stage = transcoder ? Stage::converting : stated ? Stage::utf8 : starts_with_zero ? Stage::sampling : Stage::ascii;
    }
    if (stage == Stage::ascii || stage == Stage::utf8) pass_utf8();
    if (stage == Stage::sampling) detect();
    if (stage == Stage::detected) convert_lines();
    if (stage == Stage::converting) transcoder->convert(bytes, text, ended);
  }

  void pass_utf8() {
    const std::size_t valid = utf8_length(bytes);
    const bool may_be_cut = !ended && bytes.size() - valid < 4 && bytes.find('\n', valid) == std::string::npos;
    const bool is_faulty = valid < bytes.size() && !may_be_cut;
    const std::string_view sound = std::string_view(bytes).substr(0, is_faulty ? line_start(bytes, valid) : valid);
    if (stage == Stage::ascii && !is_ascii(sound)) stage = Stage::utf8;
    if (stage == Stage::ascii && is_faulty) {
      stage = Stage::sampling;
      return;
    }
    if (stage == Stage::ascii) ascii_lines += std::ranges::count(sound, '\n');
    text += sound;
    bytes.erase(0, sound.size());
    if (is_faulty)
      throw Error("this line is not UTF-8, though earlier ones are; fix it, as --encoding applies to a whole file");
  }

  /// Judges by a mebibyte, or by what a pipe has at hand.
  void detect() {
    constexpr std::size_t sample_bytes = std::size_t{1} << 20;
    if (!ended && bytes.size() < sample_bytes && (stream.ready() || bytes.find('\n') == std::string::npos)) return;
    const std::size_t start = bytes.find('\0') < 4 ? 0 : line_start(bytes, utf8_length(bytes));
    // The lines before it are handed over, so that a refusal names the first line that is not ASCII.
    ascii_lines += std::ranges::count(bytes.substr(0, start), '\n');
    text.append(bytes, 0, start);
    bytes.erase(0, start);
    const std::string encoding = detect_encoding(before_utf8_line(bytes));
    transcoder.emplace(encoding);
    stage = encoding.starts_with("UTF") ? Stage::converting : Stage::detected;

    std::string first = bytes.substr(0, 400);
    std::string shown;
    try {
      Transcoder(encoding).convert(first, shown, false);
    } catch (const Error&) {  // which waits for its line
    }
    shown.resize(std::min(shown.size(), shown.find_first_of("\r\n")));
    if (options.warn && shown.find('\0') == std::string::npos)
      options.warn(fmt::format("{}:{}: not UTF-8, so the file is read as {} (\"{}\"); --encoding names another", name,
                               ascii_lines + 1, encoding, truncate_to_width(printable(shown), 80)));
  }

  /// Line by line, since one that is UTF-8 would be garbled.
  void convert_lines() {
    std::string_view rest = bytes;
    while (!rest.empty()) {
      const std::size_t end = rest.find_first_of("\r\n");
      if (end == std::string_view::npos && !ended && rest.size() < chunk_bytes) break;
      const std::string_view line = rest.substr(0, end == std::string_view::npos ? end : end + 1);
      if (!inside_line && !is_ascii(line) && is_utf8(line))
        throw Error("this line is UTF-8 and earlier ones are not; save the file in one encoding and pass --encoding");
      inside_line = end == std::string_view::npos;
      rest.remove_prefix(line.size());
      transcoder->convert(unconverted += line, text, ended && rest.empty());
    }
    bytes.erase(0, bytes.size() - rest.size());
  }

  const std::string name;
  const ReadOptions options;
  ByteStream stream;
  bool ended = false;
  std::string failure;

  enum class Stage { start, ascii, utf8, sampling, detected, converting } stage = Stage::start;
  std::optional<Transcoder> transcoder;
  std::size_t ascii_lines = 0;
  bool inside_line = false;
  std::string bytes;        ///< read but not yet decoded
  std::string unconverted;  ///< the start of a character
  std::string text;         ///< decoded but not yet handed over
};

TextStream::TextStream(const std::string& path, const ReadOptions& options)
    : state_(std::make_unique<State>(path, options)) {}
TextStream::TextStream(TextStream&&) noexcept = default;
TextStream::~TextStream() = default;

bool TextStream::read(std::string& text) {
  if (state_->text.empty() && !state_->ended) state_->fill();
  if (state_->text.empty() && !state_->failure.empty()) throw Error(state_->failure);
  text += state_->text;
  const bool more = !state_->ended || !state_->text.empty();
  state_->text.clear();
  return more;
}

std::string_view TextStream::peek(std::size_t size) {
  while (state_->text.size() < size && !state_->ended) state_->fill();
  return state_->text;
}

bool TextStream::ready() const { return !state_->text.empty() || state_->ended || state_->stream.ready(); }
bool TextStream::has_more_at_hand() const { return state_->stream.ready(); }
const std::string& TextStream::name() const { return state_->name; }
const Warn& TextStream::warnings() const { return state_->options.warn; }
std::optional<double> TextStream::fraction_read() const { return state_->stream.fraction_read(); }
std::optional<int> TextStream::workbook() const { return state_->stream.workbook(); }

}  // namespace heed
