// What training needs of MPI. It comes from a module, so that the MPI library is loaded only when it is used.
#pragma once

#include <cstddef>
#include <span>

namespace heed::detail {

/// Every rank makes the same calls in the same order, from one thread. A failure ends the whole job.
class Communicator {
 public:
  /// Leaves the job in good order, together with the other ranks.
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Waits until every rank has come here. Unlike the other calls, it leaves the processor to others meanwhile.
  virtual void barrier() = 0;
  /// From rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Every rank gets every rank's part, in their order.
  virtual void all_gather(std::span<const std::byte> part, std::span<std::byte> all) = 0;
  /// Every rank gets the sum, element by element.
  virtual void all_reduce(std::span<float> values) = 0;
  /// Ends all ranks at once.
  virtual void abort() = 0;
};

}  // namespace heed::detail

/// The module's one symbol; the caller owns the result. Its number must change with the class above.
extern "C" heed::detail::Communicator* heed_join_ranks_1();
