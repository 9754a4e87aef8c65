// Both a member of the library and the module heed-archive.so.
#include <heed/error.hpp>

#include "data/archive.hpp"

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

namespace {

class LibarchiveReader final : public ArchiveReader {
 public:
  LibarchiveReader(std::string_view format, ArchiveModule::Input input) : format_(format), input_(std::move(input)) {
    archive* handle = handle_.get();
    if (format == "tar") {
      archive_read_support_format_tar(handle);
    } else {
      check((format == "xz"     ? archive_read_support_filter_xz
             : format == "zstd" ? archive_read_support_filter_zstd
                                : archive_read_support_filter_bzip2)(handle));
      archive_read_support_format_empty(handle);
      archive_read_support_format_raw(handle);
    }
    check(archive_read_open(handle, this, nullptr, fetch, nullptr));
  }

  explicit LibarchiveReader(int descriptor) {
    constexpr std::size_t block_bytes = std::size_t{64} << 10;
    lseek(descriptor, 0, SEEK_SET);
    archive_read_support_format_zip_seekable(handle_.get());
    check(archive_read_open_fd(handle_.get(), descriptor, block_bytes));
  }

  explicit LibarchiveReader(std::string_view bytes) {
    archive_read_support_format_zip_seekable(handle_.get());
    check(archive_read_set_options(handle_.get(), "zip:ignorecrc32"));
    check(archive_read_open_memory(handle_.get(), bytes.data(), bytes.size()));
  }

  std::optional<std::string> next_file() override {
    // libarchive converts paths to the thread's encoding, and loses those that do not fit.
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    offset_ = 0;
    while (true) {
      archive_entry* entry = nullptr;
      const locale_t before = uselocale(utf8);
      const int status = archive_read_next_header(handle_.get(), &entry);
      const bool found = status == ARCHIVE_OK || status == ARCHIVE_WARN;  // of a path in another encoding
      const char* path = found ? archive_entry_pathname(entry) : nullptr;
      uselocale(before);
      if (!check(found ? ARCHIVE_OK : status)) return std::nullopt;
      if (archive_entry_filetype(entry) == AE_IFREG) return path != nullptr ? path : "?";
    }
  }

  std::string_view read() override {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    while (size == 0)
      if (!check(archive_read_data_block(handle_.get(), &block, &size, &offset))) return {};
    if (std::exchange(offset_, offset + static_cast<la_int64_t>(size)) != offset) refuse("a sparse file");
    return {static_cast<const char*>(block), size};
  }

  std::uint64_t position() const override { return archive_filter_bytes(handle_.get(), -1); }

 private:
  /// False at an end. A warning, which is what a wrong CRC gives, is a failure too.
  bool check(int status) const {
    if (input_failure_) std::rethrow_exception(input_failure_);
    if (status == ARCHIVE_OK || status == ARCHIVE_EOF) return status == ARCHIVE_OK;
    const char* cause = archive_error_string(handle_.get());
    refuse(cause != nullptr ? cause : "it ends too soon");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("the {} data is cut off, damaged or of a kind that heed cannot unpack ({}); fetch it again",
                            format_, cause.substr(0, cause.find('\n'))));
  }

  static la_ssize_t fetch(archive* /*handle*/, void* self, const void** block) {
    auto& reader = *static_cast<LibarchiveReader*>(self);
    try {
      const std::string_view bytes = reader.input_();
      *block = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (...) {
      reader.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static archive* new_handle() {
    archive* handle = archive_read_new();
    if (handle == nullptr) throw std::bad_alloc();
    return handle;
  }

  std::string format_ = "zip";
  ArchiveModule::Input input_;
  std::exception_ptr input_failure_;
  la_int64_t offset_ = 0;  ///< in the present file
  std::unique_ptr<archive, int (*)(archive*)> handle_{new_handle(), archive_read_free};
};

template <class... Arguments>
std::unique_ptr<ArchiveReader> open_archive(Arguments... arguments) {
  return std::make_unique<LibarchiveReader>(std::move(arguments)...);
}

}  // namespace

extern "C" const ArchiveModule heed_archive_1{open_archive<std::string_view, ArchiveModule::Input>, open_archive<int>,
                                              open_archive<std::string_view>};

const ArchiveModule& archive_module() { return heed_archive_1; }

}  // namespace heed

#else

const heed::ArchiveModule& heed::archive_module() { throw Error(without_libarchive); }

#endif
