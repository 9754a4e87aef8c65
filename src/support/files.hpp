// Reading files safely and writing them whole. Every failure is an Error that names the file and the cause.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// The bytes of a regular file. One of more than `limit` bytes is refused before it is read.
std::string read_file(const std::filesystem::path& file, std::size_t limit);

/// A regular file mapped for reading. It stays valid when the file is replaced or deleted.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

  /// Takes a part of `bytes()` out of the process's memory. It can still be read, which maps it again.
  void release(std::string_view part) const;

  /// Throws Error if the file has been written to since it was mapped, as `cp` does to a file that is there.
  void check_unchanged() const;

 private:
  std::filesystem::path file_;
  Descriptor descriptor_;
  std::array<std::int64_t, 3> stamp_{};  ///< its size and the time of its last change
  std::string_view bytes_;
};

/// Ends the name of an AtomicFile until it is committed.
inline constexpr std::string_view partial_extension = ".heed-partial";

/// Who may read a new file: those whom the umask allows, or its owner alone.
enum class Readers { usual, owner };

/// For a copy of what these files hold: `owner`, unless everybody can read all of them.
Readers readers_of(const std::vector<std::string>& files);

/// A file that appears under its name whole or not at all. Until `commit`, it is a hidden neighbour, which the
/// destructor removes. A file that has the name already stays as it is until then, and passes on its mode.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path file, Readers readers = Readers::usual);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Later writes replace the bytes from the start.
  void rewind();

  /// Syncs the bytes, gives them the name, and syncs the folder.
  void commit();

  /// The hidden neighbour.
  const std::filesystem::path& partial() const { return partial_; }

 private:
  std::filesystem::path file_;
  std::filesystem::path partial_;
  Descriptor descriptor_;
};

/// Writes or replaces a file through an AtomicFile.
void write_file(const std::filesystem::path& file, std::string_view bytes, Readers readers = Readers::usual);

/// Deletes what the AtomicFiles of a killed process left in `folder`. Call it only while holding the folder's lock.
void remove_partial_files(const std::filesystem::path& folder);

/// Makes a folder and its parents, if they are not there.
void make_folder(const std::filesystem::path& folder);

/// Makes the names in a folder durable, as is needed after a rename.
void sync_folder(const std::filesystem::path& folder);

/// Keeps other writers out of an existing folder. It creates no file, and ends with the process however that ends.
class FolderLock {
 public:
  /// Throws at once if another FolderLock holds the folder.
  explicit FolderLock(const std::filesystem::path& folder);

 private:
  Descriptor descriptor_;
};

}  // namespace heed
