#include "data/unpack.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

#include "data/archive.hpp"
#include "support/printable.hpp"

namespace heed {
namespace {

/// gzip goes through zlib, because libarchive does not check its CRC and would hand over damaged text as sound. Nor
/// does it hand over a part of a block from a pipe.
class GzipSource final : public ByteSource {
 public:
  GzipSource(std::string head, std::unique_ptr<ByteSource> packed)
      : pending_(std::move(head)), packed_(std::move(packed)) {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

  bool ready() const override { return !pending_.empty() || holds_more_ || packed_->ready(); }
  std::uint64_t position() const override { return std::min(used_, packed_->position()); }

 private:
  bool fetch(std::string& bytes) override {
    if (pending_.empty() && !holds_more_ && !packed_->read(pending_)) {
      if (complete_) return false;
      throw Error("the gzip data is cut off; fetch the file again");
    }
    if (complete_) {  // another member may follow, or padding
      pending_.erase(0, pending_.find_first_not_of('\0'));
      if (pending_.empty()) return true;
      inflateReset(&stream_);
    }
    std::array<Bytef, chunk_bytes> chunk;
    stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    stream_.avail_in = static_cast<uInt>(pending_.size());
    stream_.next_out = chunk.data();
    stream_.avail_out = chunk.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    bytes.append(reinterpret_cast<const char*>(chunk.data()), chunk.size() - stream_.avail_out);
    used_ += pending_.size() - stream_.avail_in;
    pending_.erase(0, pending_.size() - stream_.avail_in);
    complete_ = status == Z_STREAM_END;
    holds_more_ = !complete_ && stream_.avail_out == 0;
    if (status != Z_OK && status != Z_BUF_ERROR && !complete_)
      throw Error("the gzip data is damaged; fetch the file again");
    return true;
  }

  std::string pending_;
  std::unique_ptr<ByteSource> packed_;
  z_stream stream_{};
  bool complete_ = false;
  bool holds_more_ = false;
  std::uint64_t used_ = 0;
};

std::optional<std::string> next_visible_file(ArchiveReader& archive) {
  while (std::optional<std::string> path = archive.next_file()) {
    const std::string name = path->substr(path->rfind('/') + 1);
    if (!name.starts_with("._") && name != ".DS_Store") return path;
  }
  return std::nullopt;
}

void list_remaining_files(ArchiveReader& archive, std::vector<std::string>& paths) {
  constexpr std::size_t most = 10'000;
  constexpr std::size_t longest = 1000;
  for (std::optional<std::string> path; paths.size() < most && (path = next_visible_file(archive));)
    paths.push_back(path->substr(0, longest));
}

class StreamedArchiveSource final : public ByteSource {
 public:
  StreamedArchiveSource(std::string_view format, std::string head, std::unique_ptr<ByteSource> packed)
      : pending_(std::move(head)),
        packed_(std::move(packed)),
        archive_(archive_module().stream(format, [this] { return next_block(); })) {
    if (std::optional<std::string> path = next_visible_file(*archive_)) paths_.push_back(std::move(*path));
    if (format == "tar") require_one_file(paths_);
  }

  bool ready() const override { return packed_->ready(); }
  std::uint64_t position() const override { return std::min(archive_->position(), packed_->position()); }

 private:
  std::string_view next_block() {
    while (pending_.empty() && packed_->read(pending_)) continue;
    return block_ = std::exchange(pending_, {});
  }

  bool fetch(std::string& bytes) override {
    if (paths_.empty()) return false;
    const std::string_view block = archive_->read();
    bytes += block;
    if (!block.empty()) return true;
    list_remaining_files(*archive_, paths_);
    require_one_file(std::exchange(paths_, {}));
    while (!next_block().empty()) continue;  // the checksum of a compressed archive comes last
    return false;
  }

  std::string pending_;
  std::string block_;
  std::unique_ptr<ByteSource> packed_;
  std::unique_ptr<ArchiveReader> archive_;
  std::vector<std::string> paths_;
};

class ZipSource final : public ByteSource {
 public:
  ZipSource(int descriptor, const std::string& wanted) : archive_(archive_module().zip_file(descriptor)) {
    for (std::optional<std::string> path; (path = archive_->next_file()) != wanted;)
      if (!path) throw Error(fmt::format("the archive lacks {}; save or fetch it again", printable(wanted)));
  }

  bool ready() const override { return true; }
  std::uint64_t position() const override { return archive_->position(); }

 private:
  bool fetch(std::string& bytes) override {
    const std::string_view block = archive_->read();
    bytes += block;
    return !block.empty();
  }

  std::unique_ptr<ArchiveReader> archive_;
};

}  // namespace

PackedTooDensely::PackedTooDensely()
    : Error(fmt::format("it unpacks to over {} times its size; if it is text, unpack it first", max_packing_ratio)) {}

bool ByteSource::read(std::string& bytes) {
  const std::size_t before = bytes.size();
  const bool more = fetch(bytes);
  produced_ += bytes.size() - before;
  if (unpacks_beyond(always_unpacked_bytes)) throw PackedTooDensely();
  return more;
}

bool ByteSource::unpacks_beyond(std::uint64_t size) const {
  return produced_ > std::max(size, max_packing_ratio * position());
}

std::unique_ptr<ByteSource> unpacked(std::string_view format, std::string head, std::unique_ptr<ByteSource> packed) {
  if (format == "gzip") return std::make_unique<GzipSource>(std::move(head), std::move(packed));
  return std::make_unique<StreamedArchiveSource>(format, std::move(head), std::move(packed));
}

std::vector<std::string> zip_listing(int descriptor) {
  std::vector<std::string> paths;
  list_remaining_files(*archive_module().zip_file(descriptor), paths);
  return paths;
}

std::unique_ptr<ByteSource> unzipped(int descriptor, const std::string& path) {
  return std::make_unique<ZipSource>(descriptor, path);
}

void require_one_file(const std::vector<std::string>& paths) {
  constexpr std::size_t most_shown = 20;
  if (paths.size() == 1) return;
  if (paths.empty()) throw Error("the archive holds no file");
  std::string list;
  for (std::size_t i = 0; i < std::min(paths.size(), most_shown); ++i)
    list += (i > 0 ? ", " : "") + printable(paths[i]);
  throw Error(fmt::format("the archive holds several files ({}{}); unpack it and name the one to read", list,
                          paths.size() > most_shown ? ", …" : ""));
}

}  // namespace heed
