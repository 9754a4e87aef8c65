// The part of NCCL that heed uses, over MPI and the emulated GPU.
#pragma once

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <cuda_runtime.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

enum ncclResult_t { ncclSuccess, ncclInvalidUsage };
enum ncclDataType_t { ncclFloat };
enum ncclRedOp_t { ncclSum };
struct ncclUniqueId {
  int process;
};
using ncclComm_t = struct EmulatedCommunicator {
}*;

inline const char* ncclGetErrorString(ncclResult_t) { return "invalid usage"; }

inline ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  id->process = getpid();
  return ncclSuccess;
}

/// It says so on stderr, by which the tests know that it was used.
inline ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int ranks, ncclUniqueId id, int rank) {
  int first = getpid(), own = 0, size = 0;
  MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  *communicator = new EmulatedCommunicator();
  std::fprintf(stderr, "emulated NCCL: rank %d of %d\n", rank, ranks);
  return id.process == first && rank == own && ranks == size ? ncclSuccess : ncclInvalidUsage;
}

inline ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t, ncclRedOp_t,
                                  ncclComm_t communicator, cudaStream_t stream) {
  std::vector<float> values(count);
  const std::size_t bytes = count * sizeof(float);
  if (communicator == nullptr ||
      cudaMemcpyAsync(values.data(), from, bytes, cudaMemcpyDeviceToHost, stream) != cudaSuccess)
    return ncclInvalidUsage;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return cudaMemcpyAsync(to, values.data(), bytes, cudaMemcpyHostToDevice, stream) == cudaSuccess ? ncclSuccess
                                                                                                  : ncclInvalidUsage;
}
