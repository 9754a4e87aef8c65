// The module heed-mpi.so.
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

#include "parallel/communicator.hpp"

namespace heed::detail {
namespace {

/// MPI counts in `int`, and takes scratch memory in proportion to a message.
template <class T, class Send>
void in_messages(std::span<T> values, const Send& send) {
  constexpr std::size_t most = (std::size_t{4} << 20) / sizeof(T);
  for (std::size_t at = 0; at < values.size(); at += most) {
    send(&values[at], static_cast<int>(std::min(most, values.size() - at)));
  }
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    if (provided < MPI_THREAD_FUNNELED) {
      std::fputs("heed: this MPI library does not allow threads beside it; use one with MPI_THREAD_FUNNELED\n", stderr);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~MpiCommunicator() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  /// Each nap is a small share of the wait so far, so that waking late costs little.
  void barrier() override {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; done == 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
      const Clock::duration waited = Clock::now() - start;
      if (waited < std::chrono::microseconds(200)) continue;
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, std::chrono::milliseconds(5)));
    }
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_messages(bytes, [](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, 0, MPI_COMM_WORLD); });
  }

  void all_gather(std::span<const std::byte> part, std::span<std::byte> all) override {
    const auto count = static_cast<int>(part.size());
    MPI_Allgather(part.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, MPI_COMM_WORLD);
  }

  void all_reduce(std::span<float> values) override {
    in_messages(values, [](float* data, int count) {
      MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    });
  }

  void abort() override { MPI_Abort(MPI_COMM_WORLD, 1); }

 private:
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace
}  // namespace heed::detail

heed::detail::Communicator* heed_join_ranks_1() { return new heed::detail::MpiCommunicator; }
