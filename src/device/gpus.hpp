// Finding and opening NVIDIA GPUs, through the module heed-cuda.so.
#pragma once

#include <optional>

#include "device/cuda/gpu.hpp"

namespace heed {

/// Throws Error, naming what is missing, if there is no module, library, driver or GPU.
std::vector<detail::GpuInfo> list_gpus();

/// A process has one GPU. Without a number this is the one that it has opened, and otherwise the first, or under MPI
/// the one that goes with its place among the ranks of its machine.
detail::Gpu& open_gpu(std::optional<int> number);

/// Null if it is another device.
detail::Gpu* gpu_of(const detail::Device* device);

/// "NVIDIA H100 80GB HBM3, 79.2 GiB, compute capability 9.0"
std::string describe_gpu(const detail::GpuInfo& gpu);

}  // namespace heed
