#include "device/cuda/card.hpp"

#include <algorithm>
#include <limits>

namespace heed::detail::cuda {
namespace {

Card* opened = nullptr;

std::string mebibytes(std::size_t bytes) { return std::to_string(bytes >> 20) + " MiB"; }

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

std::vector<GpuInfo> list() {
  int driver = 0, count = 0;
  check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  if (driver == 0) throw Error("there is no NVIDIA driver (libcuda.so.1); in a container, pass the GPU through");
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error("the NVIDIA driver is for CUDA " + version_text(driver) + ", and heed was built with CUDA " +
                version_text(CUDART_VERSION) + "; update the driver");
  }
  if (status == cudaErrorNoDevice)
    throw Error("the NVIDIA driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES");
  check(status, "looking for GPUs");
  std::vector<GpuInfo> all;
  for (int number = 0; number < count; ++number) {
    cudaDeviceProp found{};
    check(cudaGetDeviceProperties(&found, number), "describing a GPU");
    all.push_back({number, found.name, found.major, found.minor, found.totalGlobalMem});
    std::ranges::copy(found.uuid.bytes, all.back().uuid.begin());
  }
  return all;
}

Gpu& open(const GpuInfo& which) {
  // It is never destroyed, as static tensors may be freed after CUDA has shut down.
  opened = new Card(which);
  return *opened;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw Error(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

Card::Card(const GpuInfo& which) : name_("cuda:" + std::to_string(which.number)) {
  constexpr const char* doing = "opening the GPU";
  info = which;
  check(cudaSetDevice(info.number), doing);
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, info.number), doing);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), doing);
  // By default the pool hands freed memory back to the driver at each synchronisation.
  cudaMemPool_t pool = nullptr;
  std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
  check(cudaDeviceGetDefaultMemPool(&pool, info.number), doing);
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), doing);
  std::size_t total = 0;
  check(cudaMemGetInfo(&free_memory, &total), doing);

  const FaultRecord none;
  faults_ = static_cast<FaultRecord*>(allocate(sizeof none));
  upload(faults_, &none, sizeof none);
  for (const bool bfloat16 : {false, true}) {
    Device& device = devices_.at(bfloat16);
    set_kernels(device, bfloat16);
    device.name = name_.c_str();
    device.memory = this;
    device.pass_tokens = std::numeric_limits<std::int32_t>::max();
  }
}

Card& Card::instance() { return *opened; }

cudaStream_t Card::stream() const {
  check(cudaSetDevice(info.number), "choosing the GPU");
  return stream_;
}

void* Card::allocate(std::size_t bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMallocAsync(&block, std::max<std::size_t>(bytes, 1), stream());
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // or the next library call would take it for its own
    throw Error("the GPU is out of memory: " + name_ + " (" + info.name + ") had " + mebibytes(free_memory) +
                " free at the start, and has no room for " + mebibytes(bytes + (1 << 20) - 1) + " more");
  }
  check(status, "allocating memory");
  return block;
}

void Card::release(void* block, std::size_t) noexcept {
  if (cudaSetDevice(info.number) == cudaSuccess) cudaFreeAsync(block, stream_);
}

// The host's memory is pageable, which CUDA has copied by the time that it returns.
void Card::upload(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()), "copying to the GPU");
}

void Card::download(void* to, const void* from, std::size_t bytes) {
  constexpr const char* doing = "waiting for the GPU";
  const std::lock_guard lock(faults_lock_);
  FaultRecord record;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()), doing);
  check(cudaMemcpyAsync(&record, faults_, sizeof record, cudaMemcpyDeviceToHost, stream_), doing);
  check(cudaStreamSynchronize(stream_), doing);
  const auto fault = static_cast<ValueFault>(record.fault);
  if (fault == ValueFault::none) return;
  const FaultRecord none;
  upload(faults_, &none, sizeof none);
  if (fault != ValueFault::no_position) throw_fault(fault, record.value);
  const std::lock_guard names(axes_lock_);
  throw_no_position(axes_.at(record.axis).first, axes_.at(record.axis).second, record.size, record.position);
}

std::shared_ptr<const PackedMatrix> Card::pack(const float* weight, Index out, Index in, Precision precision) {
  return narrow_matrix(weight, out, in, precision);
}

int Card::axis_number(const Bounds& bounds) {
  const std::lock_guard lock(axes_lock_);
  const std::pair<std::string, std::string> names(bounds.operation, bounds.axis);
  const auto number = std::ranges::find(axes_, names) - axes_.begin();
  if (number == std::ssize(axes_)) axes_.push_back(names);
  return static_cast<int>(number);
}

}  // namespace heed::detail::cuda

const heed::detail::CudaModule* heed_cuda_1() {
  static const heed::detail::CudaModule module{heed::detail::cuda::list, heed::detail::cuda::open};
  return &module;
}
