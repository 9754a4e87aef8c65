// The memory and the stream of a GPU, and the faults that its kernels report.
#pragma once

#include <cuda_runtime.h>

#include <mutex>
#include <span>

#include "device/cuda/gpu.hpp"

namespace heed::detail::cuda {

/// Throws Error, with what heed was `doing`, unless the call succeeded.
void check(cudaError_t status, const char* doing);

/// The first fault since the host last waited for the GPU.
struct FaultRecord {
  int fault = 0;  ///< a ValueFault
  int axis = 0;   ///< from `Card::axis_number`
  Index size = 0, position = 0;
  double value = 0;
};

/// All work goes into one stream, from any thread, and so takes effect in the order of the calls.
class Card final : public Gpu {
 public:
  explicit Card(const GpuInfo& which);
  /// The one that has been opened.
  static Card& instance();

  void* allocate(std::size_t bytes) override;
  void release(void* block, std::size_t bytes) noexcept override;
  void upload(void* to, const void* from, std::size_t bytes) override;
  void download(void* to, const void* from, std::size_t bytes) override;

  const Device& device(bool bfloat16) const override { return devices_.at(bfloat16); }
  std::shared_ptr<const PackedMatrix> pack(const float* weight, Index out, Index in, Precision precision) override;
  void* stream_handle() override { return stream(); }

  /// Also makes the GPU the calling thread's, so every call into CUDA starts with this.
  cudaStream_t stream() const;
  int multiprocessors() const { return multiprocessors_; }
  /// In the GPU's memory.
  FaultRecord* faults() const { return faults_; }
  /// Kernels cannot hold the names in `bounds`, so they report this number instead.
  int axis_number(const Bounds& bounds);

 private:
  std::string name_;
  std::array<Device, 2> devices_;
  cudaStream_t stream_ = nullptr;
  int multiprocessors_ = 0;
  FaultRecord* faults_ = nullptr;
  std::mutex faults_lock_, axes_lock_;
  std::vector<std::pair<std::string, std::string>> axes_;
};

/// Uninitialised memory of the GPU. It may go out of scope while kernels that use it still wait.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index count) : bytes_(count * sizeof(T)), data_(static_cast<T*>(Card::instance().allocate(bytes_))) {}
  explicit Buffer(std::span<const T> values) : Buffer(std::ssize(values)) {
    Card::instance().upload(data_, values.data(), bytes_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { Card::instance().release(data_, bytes_); }

  T* data() const { return data_; }

 private:
  std::size_t bytes_;
  T* data_;
};

// kernels.cpp defines these two.
void set_kernels(Kernels& kernels, bool bfloat16);
std::shared_ptr<const PackedMatrix> narrow_matrix(const float* weight, Index out, Index in, Precision precision);

}  // namespace heed::detail::cuda
