#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <random>
#include <system_error>
#include <utility>

#include <heed/error.hpp>

namespace heed {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, std::string_view action, int code = errno) {
  const bool full = code == ENOSPC || code == EDQUOT;
  throw Error(fmt::format("{}: cannot {}: {}{}", path.string(), action, std::generic_category().message(code),
                          full ? "; make room on the disk and try again" : ""));
}

Descriptor open_for_reading(const fs::path& path, int flags, std::string_view action) {
  // Without O_NONBLOCK, a named pipe would wait for a writer instead of being refused.
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
  if (number < 0) fail(path, action);
  return Descriptor(number);
}

Descriptor open_folder(const fs::path& folder) {
  return open_for_reading(folder.empty() ? "." : folder, O_DIRECTORY, "open the folder");
}

std::size_t regular_size(const Descriptor& descriptor, const fs::path& file) {
  struct stat status {};
  if (fstat(descriptor.number(), &status) != 0) fail(file, "read");
  if (!S_ISREG(status.st_mode)) throw Error(fmt::format("{}: this is not a regular file", file.string()));
  return static_cast<std::size_t>(status.st_size);
}

std::array<std::int64_t, 3> stamp_of(const Descriptor& descriptor) {
  struct stat status {};
  fstat(descriptor.number(), &status);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

Descriptor create(const fs::path& partial, const fs::path& file, Readers readers) {
  // Renaming would replace a device such as /dev/null instead of writing to it.
  std::error_code absent;
  if (fs::is_other(file, absent) || fs::is_directory(file, absent)) {
    throw Error(fmt::format("{}: cannot write: it is there already and is not a regular file", file.string()));
  }
  struct stat old {};
  const bool replaces = stat(file.c_str(), &old) == 0;
  const int number = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          replaces || readers == Readers::owner ? 0600 : 0666);
  if (number < 0) fail(file, "write");
  if (replaces && readers == Readers::usual) {
    // Where the group cannot be kept, its rights do not pass to another. Some file systems have no modes.
    const bool same_group = fchown(number, old.st_uid, old.st_gid) == 0 || fchown(number, -1, old.st_gid) == 0;
    fchmod(number, old.st_mode & (same_group ? 0777 : 0707));
  }
  return Descriptor(number);
}

}  // namespace

Descriptor::~Descriptor() { close(number_); }

std::string read_file(const fs::path& file, std::size_t limit) {
  const std::size_t size = regular_size(open_for_reading(file, 0, "read"), file);
  if (size > limit)
    throw Error(fmt::format("{}: the file has {} bytes, and the limit is {}", file.string(), size, limit));
  return std::string(MappedFile(file).bytes());
}

MappedFile::MappedFile(const fs::path& file)
    : file_(file), descriptor_(open_for_reading(file, 0, "read")), stamp_(stamp_of(descriptor_)) {
  const std::size_t size = regular_size(descriptor_, file);
  if (size == 0) return;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_.number(), 0);
  if (address == MAP_FAILED) fail(file, "read");
  bytes_ = {static_cast<const char*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::check_unchanged() const {
  if (stamp_of(descriptor_) == stamp_) return;
  throw Error(fmt::format("{}: the file was overwritten while heed was reading it; start again", file_.string()));
}

void MappedFile::release(std::string_view part) const {
  if (part.empty()) return;
  // A page shared with a neighbouring part goes too, which costs its reader one page fault.
  const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
  const std::size_t slack = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(&bytes_[offset - slack]), part.size() + slack, MADV_DONTNEED);
}

Readers readers_of(const std::vector<std::string>& files) {
  std::error_code absent;
  const auto allows = [&](const fs::path& path, fs::perms right) {
    return (fs::status(path, absent).permissions() & right) == right && !absent;
  };
  for (const std::string& name : files) {
    fs::path path = fs::canonical(name, absent);
    if (name == "-" || !fs::is_regular_file(path, absent) || !allows(path, fs::perms::others_read))
      return Readers::owner;
    while (path.has_relative_path()) {
      path = path.parent_path();
      if (!allows(path, fs::perms::others_exec)) return Readers::owner;
    }
  }
  return Readers::usual;
}

AtomicFile::AtomicFile(fs::path file, Readers readers)
    : file_(std::move(file)),
      partial_(file_.parent_path() / fmt::format(".{:08x}{}", std::random_device{}(), partial_extension)),
      descriptor_(create(partial_, file_, readers)) {}

AtomicFile::~AtomicFile() {
  if (!partial_.empty()) unlink(partial_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(file_, "write");
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::rewind() {
  if (lseek(descriptor_.number(), 0, SEEK_SET) != 0) fail(file_, "write");
}

void AtomicFile::commit() {
  if (fsync(descriptor_.number()) != 0 || rename(partial_.c_str(), file_.c_str()) != 0) fail(file_, "write");
  partial_.clear();
  sync_folder(file_.parent_path());
}

void write_file(const fs::path& file, std::string_view bytes, Readers readers) {
  AtomicFile atomic(file, readers);
  atomic.write(bytes);
  atomic.commit();
}

void remove_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == partial_extension) fs::remove(entry.path(), ignored);
  }
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) sync_folder(folder / "..");
  if (error) fail(folder, "make the folder", error.value());
}

void sync_folder(const fs::path& folder) {
  const Descriptor descriptor = open_folder(folder);
  // Some file systems cannot sync a folder, and say so with EINVAL.
  if (fsync(descriptor.number()) != 0 && errno != EINVAL) fail(folder, "sync the folder");
}

FolderLock::FolderLock(const fs::path& folder) : descriptor_(open_folder(folder)) {
  // Any other failure means that the file system has no locks, which is no reason to refuse to work on it.
  if (flock(descriptor_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(fmt::format("{}: another run of heed is writing to this folder; wait for it or choose another folder",
                            folder.string()));
  }
}

}  // namespace heed
