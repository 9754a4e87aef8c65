#include "data/bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>
#include <utility>

#include "data/parquet_module.hpp"
#include "support/module.hpp"

namespace heed {
namespace {

constexpr int max_layers = 3;
constexpr std::size_t tar_signature_offset = 257;

struct Signature {
  std::string_view bytes;  ///< `?` is any byte
  const char* meaning;

  bool starts(std::string_view head) const {
    return std::ranges::equal(bytes, head.substr(0, bytes.size()), [](char a, char b) { return a == '?' || a == b; });
  }
};

constexpr std::array<Signature, 8> packed_formats{{
    {"\x1f\x8b", "gzip"},
    {"\xFD\x37zXZ", "xz"},
    {"BZh?1AY&SY", "bzip2"},
    {"BZh?\x17rE8P", "bzip2"},  // of nothing
    {"\x28\xB5\x2F\xFD", "zstd"},
    {"P*M\x18", "zstd"},  // by pzstd
    {"PK\x03\x04", "zip"},
    {"PK\x05\x06", "zip"},  // of nothing
}};

#define HEED_TO_JSON_LINES(module, table)                  \
  "; convert it: python -c \"import json, pyarrow." module \
  " as p; [print(json.dumps(r, default=str)) for r in p." table ".to_pylist()]\" > pairs.jsonl"
constexpr std::array<Signature, 9> other_formats{{
    {"PAR1\x15", "a Parquet file" HEED_TO_JSON_LINES("parquet", "read_table('{}')")},
    {{"ARROW1\0", 7}, "an Arrow file" HEED_TO_JSON_LINES("feather", "read_table('{}')")},
    {"\xFF\xFF\xFF\xFF", "an Arrow stream" HEED_TO_JSON_LINES("ipc", "open_stream('{}').read_all()")},
    {"\xD0\xCF\x11\xE0", "an old or encrypted Office document; save it as .xlsx or CSV"},
    {"\xDE\x12\x04\x95", "a compiled gettext catalogue; convert it: msgunfmt '{}' -o pairs.po"},
    {"%PDF-?.", "a PDF document; copy its text into a file"},
    {"7z\xBC\xAF", "a 7-Zip archive; unpack it first"},
    {"Rar!\x1A\x07", "a RAR archive; unpack it first"},
    {"\x04\x22M\x18", "packed with lz4; unpack it first"},
}};
#undef HEED_TO_JSON_LINES

std::string_view packed_format(std::string_view head) {
  for (const Signature& format : packed_formats)
    if (format.starts(head)) return format.meaning;
  const bool has_magic = head.size() > tar_signature_offset && head.substr(tar_signature_offset).starts_with("ustar");
  return has_magic && head.find('\0') < tar_signature_offset ? "tar" : "";
}

int open_for_reading(const std::string& path) {
  const int number = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw Error(fmt::format("{}: cannot open it: {}; check the path", path, std::strerror(errno)));
  return number;
}

class FileSource final : public ByteSource {
 public:
  explicit FileSource(int descriptor) : descriptor_(descriptor) {}
  bool ready() const override { return has_input(0); }
  std::uint64_t position() const override { return fetched_; }

 private:
  bool has_input(int milliseconds) const {
    pollfd request{descriptor_, POLLIN, 0};
    return poll(&request, 1, milliseconds) > 0;
  }

  bool fetch(std::string& bytes) override {
    std::array<char, chunk_bytes> chunk;
    ssize_t count = 0;
    while (!ended_ && (count = ::read(descriptor_, chunk.data(), chunk.size())) < 0) {
      if (errno != EINTR && errno != EAGAIN) throw Error(fmt::format("cannot read it: {}", std::strerror(errno)));
      has_input(-1);
    }
    bytes.append(chunk.data(), count);
    fetched_ += count;
    ended_ = count == 0;
    return !ended_;
  }

  int descriptor_;
  std::uint64_t fetched_ = 0;
  bool ended_ = false;  ///< a terminal would be waited for again
};

/// The rows of a Parquet file as JSON Lines, so that a line's number is its row's.
class ParquetSource final : public ByteSource {
 public:
  ParquetSource(int descriptor, const std::string& without_module)
      : descriptor_(descriptor),
        open_(reinterpret_cast<decltype(open_)>(module_symbol("parquet", "heed_open_parquet_1", without_module))) {}
  bool ready() const override { return true; }
  std::uint64_t position() const override { return rows_ ? rows_->position() : 0; }

 private:
  bool fetch(std::string& bytes) override try {
    if (!rows_) open_(descriptor_, rows_);
    return rows_->read(bytes);
  } catch (const std::runtime_error& fault) {
    throw Error(fmt::format("the Parquet file is damaged: {}", fault.what()));
  }

  int descriptor_;
  decltype(&heed_open_parquet_1) open_;
  std::unique_ptr<ParquetRows> rows_;
};

}  // namespace

ByteStream::ByteStream(const std::string& path)
    : path_(path), file_(open_for_reading(path)), source_(std::make_unique<FileSource>(file_.number())) {
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) return;
  if (S_ISDIR(status.st_mode)) throw Error(fmt::format("{}: this is a folder; name a file in it", path));
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  may_look_ahead_ = size_ && path != "-";
}

/// Unpacks so much of the file a second time, without keeping it, to meet its errors early.
void ByteStream::read_ahead(std::uint64_t size) const {
  ByteStream ahead(path_);
  ahead.may_look_ahead_ = false;
  std::uint64_t total = 0;
  for (std::string bytes; total <= size && ahead.read(bytes); bytes.clear()) total += bytes.size();
}

/// A zip archive and a Parquet file have their directory at the end, so one that is not a regular file is copied to
/// one.
int ByteStream::seekable() {
  if (size_ && layers_ == 1) return file_.number();
  if (copy_) throw Error("it is an archive in an archive; unpack it first");
  copy_.reset(std::tmpfile());
  do {
    if (!copy_ || std::fwrite(head_.data(), 1, head_.size(), copy_.get()) != head_.size() ||
        std::fflush(copy_.get()) != 0)
      throw Error(fmt::format("cannot copy it to a temporary file: {}", std::strerror(errno)));
    head_.clear();
  } while (source_->read(head_));
  return fileno(copy_.get());
}

void ByteStream::open_zip() {
  const int descriptor = seekable();
  const std::vector<std::string> paths = zip_listing(descriptor);
  const auto holds = [&](std::string_view path) { return std::ranges::find(paths, path) != paths.end(); };
  if (holds("xl/workbook.xml")) workbook_ = descriptor;
  if (workbook_) throw Error("this is not text but a spreadsheet, which only --data takes");
  if (holds("[Content_Types].xml") || holds("META-INF/manifest.xml"))
    throw Error("this is not text but an office document; save it as text, or a spreadsheet as .xlsx or CSV");
  require_one_file(paths);
  source_ = unzipped(descriptor, paths.front());
}

void ByteStream::recognise() {
  for (const Signature& format : other_formats) {
    if (!format.starts(head_)) continue;
    const std::string refusal = "this is not text but " + fmt::format(fmt::runtime(format.meaning), path_);
    if (!head_.starts_with("PAR1")) throw Error(refusal);
    ++layers_;
    source_ = std::make_unique<ParquetSource>(seekable(), refusal);
    head_.clear();
    return;
  }
  const std::string_view format = packed_format(head_);
  recognised_ = format.empty();
  if (recognised_) return;
  if (++layers_ > max_layers) throw Error(fmt::format("it is packed more than {} times; unpack it first", max_layers));
  // The first of several files may well be refused, for a cause that would mislead.
  if (format == "tar" && std::exchange(may_look_ahead_, false)) read_ahead(std::numeric_limits<std::uint64_t>::max());
  if (format == "zip") {
    open_zip();
  } else {
    source_ = unpacked(format, std::move(head_), std::move(source_));
  }
  head_.clear();
}

bool ByteStream::read(std::string& bytes) {
  if (!recognised_) {
    bool more = false;
    try {
      more = source_->read(head_);
    } catch (const Error&) {
      if (packed_format(head_).empty()) bytes += head_;
      throw;
    }
    const bool may_be_cut = head_.size() < 2 * tar_signature_offset && head_.find('\n') == std::string::npos;
    if (more && may_be_cut && packed_format(head_).empty()) return true;
    recognise();
    if (!recognised_) return true;
    bytes += std::exchange(head_, {});
    return more;
  }
  // Short lines take many times their size once a reader holds them, so memory could run out before the limit is met.
  constexpr std::uint64_t suspicious_bytes = std::uint64_t{128} << 10;
  if (source_->unpacks_beyond(suspicious_bytes) && std::exchange(may_look_ahead_, false)) {
    try {
      read_ahead(always_unpacked_bytes);
    } catch (const PackedTooDensely&) {
      throw;
    } catch (const Error&) {  // other faults wait for their line
    }
  }
  return source_->read(bytes);
}

std::optional<double> ByteStream::fraction_read() const {
  if (!size_ || !source_) return std::nullopt;
  return *size_ == 0 ? 1.0 : std::min(1.0, static_cast<double>(source_->position()) / static_cast<double>(*size_));
}

}  // namespace heed
