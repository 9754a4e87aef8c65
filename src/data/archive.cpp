#include "data/archive.hpp"

#include <heed/error.hpp>

#ifdef HEED_WITH_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <unistd.h>

#include <clocale>
#include <exception>
#include <new>
#include <utility>

namespace heed {

struct Archive::State {
  explicit State(std::string_view name) : format(name) {
    if (!handle) throw std::bad_alloc();
  }

  /// False at an end. A warning, which is what a wrong CRC gives, is a failure too.
  bool check(int status) const {
    if (input_failure) std::rethrow_exception(input_failure);
    if (status == ARCHIVE_OK || status == ARCHIVE_EOF) return status == ARCHIVE_OK;
    const char* cause = archive_error_string(handle.get());
    refuse(cause != nullptr ? cause : "it ends too soon");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("the {} data is cut off, damaged or of a kind that heed cannot unpack ({}); fetch it again",
                            format, cause.substr(0, cause.find('\n'))));
  }

  static la_ssize_t fetch(archive* /*handle*/, void* self, const void** block) {
    State& state = *static_cast<State*>(self);
    try {
      const std::string_view bytes = state.input();
      *block = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (...) {
      state.input_failure = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  std::string format;
  Input input;
  std::exception_ptr input_failure;
  la_int64_t offset = 0;  ///< in the present file
  std::unique_ptr<archive, int (*)(archive*)> handle{archive_read_new(), archive_read_free};
};

Archive::Archive(std::string_view format, Input input) : state_(std::make_unique<State>(format)) {
  archive* handle = state_->handle.get();
  state_->input = std::move(input);
  if (format == "tar") {
    archive_read_support_format_tar(handle);
  } else {
    state_->check((format == "xz"     ? archive_read_support_filter_xz
                   : format == "zstd" ? archive_read_support_filter_zstd
                                      : archive_read_support_filter_bzip2)(handle));
    archive_read_support_format_empty(handle);
    archive_read_support_format_raw(handle);
  }
  state_->check(archive_read_open(handle, state_.get(), nullptr, State::fetch, nullptr));
}

Archive::Archive(int descriptor) : state_(std::make_unique<State>("zip")) {
  constexpr std::size_t block_bytes = std::size_t{64} << 10;
  lseek(descriptor, 0, SEEK_SET);
  archive_read_support_format_zip_seekable(state_->handle.get());
  state_->check(archive_read_open_fd(state_->handle.get(), descriptor, block_bytes));
}

Archive::Archive(std::string_view bytes) : state_(std::make_unique<State>("zip")) {
  archive_read_support_format_zip_seekable(state_->handle.get());
  state_->check(archive_read_set_options(state_->handle.get(), "zip:ignorecrc32"));
  state_->check(archive_read_open_memory(state_->handle.get(), bytes.data(), bytes.size()));
}

std::optional<std::string> Archive::next_file() {
  // libarchive converts paths to the thread's encoding, and loses those that do not fit.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  state_->offset = 0;
  while (true) {
    archive_entry* entry = nullptr;
    const locale_t before = uselocale(utf8);
    const int status = archive_read_next_header(state_->handle.get(), &entry);
    const bool found = status == ARCHIVE_OK || status == ARCHIVE_WARN;  // of a path in another encoding
    const char* path = found ? archive_entry_pathname(entry) : nullptr;
    uselocale(before);
    if (!state_->check(found ? ARCHIVE_OK : status)) return std::nullopt;
    if (archive_entry_filetype(entry) == AE_IFREG) return path != nullptr ? path : "?";
  }
}

std::string_view Archive::read() {
  const void* block = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  while (size == 0)
    if (!state_->check(archive_read_data_block(state_->handle.get(), &block, &size, &offset))) return {};
  if (std::exchange(state_->offset, offset + static_cast<la_int64_t>(size)) != offset) state_->refuse("a sparse file");
  return {static_cast<const char*>(block), size};
}

std::uint64_t Archive::position() const { return archive_filter_bytes(state_->handle.get(), -1); }

#else

namespace heed {

struct Archive::State {};

Archive::Archive(std::string_view /*bytes*/) {
  throw Error("unpacking it needs libarchive, and this heed was built without; install it and build again");
}
Archive::Archive(std::string_view format, Input /*input*/) : Archive(format) {}
Archive::Archive(int /*descriptor*/) : Archive("zip") {}
std::optional<std::string> Archive::next_file() { return {}; }
std::string_view Archive::read() { return {}; }
std::uint64_t Archive::position() const { return 0; }

#endif

Archive::~Archive() = default;

}  // namespace heed
