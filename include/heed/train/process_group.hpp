// The processes that train one model: one alone, or the ranks of an MPI job. Needs the compiled library.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace heed {

namespace detail {
class Communicator;
}

/// Make one for the life of the program. All ranks make the same calls in the same order, from one thread.
class ProcessGroup {
 public:
  /// Joins the other ranks if a launcher such as `mpirun` started this process, and throws Error if it cannot. That
  /// loads heed-mpi.so, from beside the program or from where heed is installed. A process that is alone loads nothing.
  ProcessGroup();
  /// The same, with another folder in place of heed's own. It may be relative to the program's.
  explicit ProcessGroup(const std::filesystem::path& module_folder);
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  /// If an exception is on its way, it does not wait for the other ranks, and the job ends with this process.
  ~ProcessGroup();

  int rank() const;
  int size() const;

  /// Waits for all ranks, and leaves the processor to others meanwhile.
  void barrier() const;
  /// Gives every rank the sum, element by element.
  void all_reduce(std::span<float> values) const;
  /// Ends all ranks at once.
  [[noreturn]] void abort() const;

  /// Overwrites the other ranks' values with those of rank 0.
  template <class T>
  void broadcast(std::span<T> values) const {
    static_assert(std::is_trivially_copyable_v<T>, "heed: ranks exchange plain bytes");
    broadcast_bytes(std::as_writable_bytes(values));
  }

  /// Each rank's value, in their order.
  template <class T>
  std::vector<T> all_gather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>, "heed: ranks exchange plain bytes");
    std::vector<T> all(size(), value);
    gather_bytes(std::as_bytes(std::span(&value, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

 private:
  void broadcast_bytes(std::span<std::byte> bytes) const;
  void gather_bytes(std::span<const std::byte> part, std::span<std::byte> all) const;

  std::unique_ptr<detail::Communicator> communicator_;
};

}  // namespace heed
