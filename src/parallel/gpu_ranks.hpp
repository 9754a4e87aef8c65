// What training needs of NCCL, which comes from the module heed-nccl.so.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace heed::detail {

/// Gives every rank the sum of all ranks' values, which lie on its GPU. It joins the GPU's stream and does not wait.
using GpuAllReduce = std::function<void(float* values, std::size_t count, void* stream)>;

/// Overwrites the other ranks' bytes with those of rank 0.
using BroadcastBytes = std::function<void(std::span<std::byte>)>;

}  // namespace heed::detail

/// The module's one symbol; its number must change with its meaning. All ranks call it together, once, each on a thread
/// that has its GPU.
extern "C" void heed_join_gpus_1(int rank, int ranks, const heed::detail::BroadcastBytes& broadcast,
                                 heed::detail::GpuAllReduce& all_reduce);
