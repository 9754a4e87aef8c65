// The module heed-nccl.so.
#include <nccl.h>

#include <string>

#include <heed/error.hpp>

#include "parallel/gpu_ranks.hpp"

namespace {

void check_nccl(ncclResult_t status) {
  if (status != ncclSuccess)
    throw heed::Error(std::string("NCCL failed: ") + ncclGetErrorString(status) + "; NCCL_DEBUG=WARN shows why");
}

}  // namespace

void heed_join_gpus_1(int rank, int ranks, const heed::detail::BroadcastBytes& broadcast,
                      heed::detail::GpuAllReduce& all_reduce) {
  ncclUniqueId id{};
  if (rank == 0) check_nccl(ncclGetUniqueId(&id));
  broadcast(std::as_writable_bytes(std::span(&id, 1)));
  // It lasts as long as the process. Destroying it may wait for the other ranks, which leave after rank 0 does.
  ncclComm_t communicator = nullptr;
  check_nccl(ncclCommInitRank(&communicator, ranks, id, rank));
  all_reduce = [communicator](float* values, std::size_t count, void* stream) {
    check_nccl(
        ncclAllReduce(values, values, count, ncclFloat, ncclSum, communicator, static_cast<cudaStream_t>(stream)));
  };
}
