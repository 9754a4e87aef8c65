#include "text/read/bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include <heed/error.hpp>

namespace heed {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{64} << 10;
constexpr std::string_view gzip_magic = "\x1f\x8b";

// Text packs to about a third. Past this size, data that packs far better is not a corpus.
constexpr std::uint64_t always_unpacked_bytes = std::uint64_t{128} << 20;
constexpr std::uint64_t suspicious_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t max_packing_ratio = 250;

int open_for_reading(const std::string& path) {
  const int number = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw Error(fmt::format("{}: cannot open it: {}; check the path", path, std::strerror(errno)));
  return number;
}

bool has_input(int descriptor, int milliseconds) {
  pollfd request{descriptor, POLLIN, 0};
  return poll(&request, 1, milliseconds) > 0;
}

}  // namespace

class ByteStream::Inflater {
 public:
  Inflater() {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Moves at most one chunk from `packed` to `bytes`.
  void unpack(std::string& packed, std::string& bytes) {
    if (complete_) {  // another member may follow, or padding
      packed.erase(0, packed.find_first_not_of('\0'));
      if (packed.empty()) return;
      inflateReset(&stream_);
    }
    std::array<Bytef, chunk_bytes> chunk;
    stream_.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = chunk.data();
    stream_.avail_out = chunk.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    bytes.append(reinterpret_cast<const char*>(chunk.data()), chunk.size() - stream_.avail_out);
    unpacked_ += chunk.size() - stream_.avail_out;
    packed.erase(0, packed.size() - stream_.avail_in);
    complete_ = status == Z_STREAM_END;
    holds_more_ = !complete_ && stream_.avail_out == 0;
    if (status != Z_OK && status != Z_BUF_ERROR && !complete_)
      throw Error("the gzip data is damaged; fetch the file again");
  }

  bool complete() const { return complete_; }
  bool holds_more() const { return holds_more_; }
  std::uint64_t unpacked() const { return unpacked_; }

 private:
  z_stream stream_{};
  bool complete_ = false;
  bool holds_more_ = false;
  std::uint64_t unpacked_ = 0;
};

ByteStream::ByteStream(const std::string& path) : path_(path), file_(open_for_reading(path)) {
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) return;
  if (S_ISDIR(status.st_mode)) throw Error(fmt::format("{}: this is a folder; name a file in it", path));
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  may_look_ahead_ = size_ && path != "-";
}

ByteStream::~ByteStream() = default;

bool ByteStream::fetch() {
  std::array<char, chunk_bytes> chunk;
  ssize_t count = 0;
  while ((count = ::read(file_.number(), chunk.data(), chunk.size())) < 0) {
    if (errno != EINTR && errno != EAGAIN) throw Error(fmt::format("cannot read it: {}", std::strerror(errno)));
    has_input(file_.number(), -1);
  }
  pending_.append(chunk.data(), count);
  fetched_ += count;
  return count > 0;
}

bool ByteStream::unpacks_beyond(std::uint64_t size) const {
  return inflater_ && inflater_->unpacked() > std::max(size, max_packing_ratio * (fetched_ - pending_.size()));
}

/// Unpacks the file's start without keeping it. Short lines take many times their size once a reader holds them, so
/// memory could run out before the limit is reached.
bool ByteStream::will_pass_limit() const {
  ByteStream ahead(path_);
  ahead.may_look_ahead_ = false;
  try {
    std::uint64_t total = 0;
    for (std::string bytes; total <= always_unpacked_bytes && ahead.read(bytes); bytes.clear()) total += bytes.size();
    return false;
  } catch (const Error&) {  // other faults wait for their line
    return ahead.unpacks_beyond(always_unpacked_bytes);
  }
}

bool ByteStream::read_packed(std::string& bytes) {
  if (pending_.empty() && !inflater_->holds_more() && !fetch()) {
    if (inflater_->complete()) return false;
    throw Error("the gzip data is cut off; fetch the file again");
  }
  inflater_->unpack(pending_, bytes);
  const bool look_ahead = unpacks_beyond(suspicious_bytes) && std::exchange(may_look_ahead_, false);
  if (unpacks_beyond(always_unpacked_bytes) || (look_ahead && will_pass_limit()))
    throw Error(fmt::format("it unpacks to over {} times its size; if it is text, gunzip it first", max_packing_ratio));
  return true;
}

bool ByteStream::read(std::string& bytes) {
  if (inflater_) return read_packed(bytes);
  const bool more = fetch();
  if (!recognised_) {
    if (more && pending_ == gzip_magic.substr(0, 1)) return true;
    recognised_ = true;
    if (pending_.starts_with(gzip_magic)) {
      inflater_ = std::make_unique<Inflater>();
      return true;
    }
  }
  bytes += pending_;
  pending_.clear();
  return more;
}

bool ByteStream::ready() const {
  return size_ || (inflater_ && (!pending_.empty() || inflater_->holds_more())) || has_input(file_.number(), 0);
}

std::optional<double> ByteStream::fraction_read() const {
  if (!size_) return std::nullopt;
  return *size_ == 0 ? 1.0
                     : std::min(1.0, static_cast<double>(fetched_ - pending_.size()) / static_cast<double>(*size_));
}

}  // namespace heed
