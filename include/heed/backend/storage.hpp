// The memory behind tensors: on which device it lies, and in which format.
#pragma once

#include <atomic>
#include <cstring>
#include <mutex>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/device.hpp>

namespace heed::detail {

class Storage {
 public:
  /// Uninitialised, on the device in use.
  explicit Storage(std::size_t bytes) : device_(memory_of(active_device) != nullptr ? active_device : nullptr) {
    allocate(bytes);
  }
  /// Memory that belongs to `owner`, or to the caller if that is null. Without a device it is the host's.
  Storage(void* data, std::shared_ptr<const void> owner, const Device* device = nullptr)
      : data_(data), device_(device), owner_(std::move(owner)) {}
  /// A row-major matrix of floats in a format of the device in use.
  explicit Storage(std::shared_ptr<const PackedMatrix> matrix)
      : device_(memory_of(active_device) != nullptr ? active_device : nullptr), packed_(std::move(matrix)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (!allocated_) return;
    on_host() ? BufferPool::local().give(data_, bytes_) : device_->memory->release(data_, bytes_);
  }

  /// Null for the host.
  const Device* device() const { return device_; }
  bool on_host() const { return device_ == nullptr; }
  /// Whether jobs that are launched on this thread can reach it.
  bool in_reach() const { return memory_of(device_) == memory_of(active_device); }

  /// The packed format, if the elements have one and cannot have been changed. Products, look-ups and the output layer
  /// read it as it is. For anything else the plain elements are made, once, beside it.
  const PackedMatrix* packed() const {
    if (!packed_ || version != 0 || exposed) return nullptr;
    if (!in_reach()) throw_out_of_reach();
    return packed_.get();
  }

  /// The plain elements, for a job.
  void* address() {
    if (!in_reach()) throw_out_of_reach();
    return elements();
  }

  /// The plain elements, for the host.
  void* data() {
    if (!on_host()) {
      throw Error("the tensor is on the device '" + name_of(device_) +
                  "', whose memory the host cannot address; copy it with to_vector() or item()");
    }
    return elements();
  }

  /// Copies between the host and the bytes from `offset` on. Reading waits for the device.
  void read(std::size_t offset, void* to, std::size_t bytes) {
    if (bytes == 0) return;
    const char* from = static_cast<char*>(elements()) + offset;
    on_host() ? void(std::memcpy(to, from, bytes)) : device_->memory->download(to, from, bytes);
  }
  void write(std::size_t offset, const void* from, std::size_t bytes) {
    if (bytes == 0) return;
    char* to = static_cast<char*>(elements()) + offset;
    on_host() ? void(std::memcpy(to, from, bytes)) : device_->memory->upload(to, from, bytes);
  }

  /// A backward pass will read the bytes up to `end`, and must notice if they are exposed and then written.
  void note_saved(std::size_t end) {
    if (end > saved_bytes_.load(std::memory_order_relaxed)) saved_bytes_ = end;
  }
  /// Call it before a pointer to the host's memory is handed out for writing.
  void expose() {
    if (!exposed && saved_bytes_ > 0) saved_hash_ = hash_of_saved();
    exposed = true;
  }
  bool changed_since_exposed() { return exposed && saved_bytes_ > 0 && hash_of_saved() != saved_hash_; }

  /// Counts writes, so that a backward pass can tell whether what it saved has changed.
  std::atomic<std::uint64_t> version = 0;
  /// Someone outside holds a pointer, and may write without being counted.
  std::atomic<bool> exposed = false;

 private:
  void allocate(std::size_t bytes) {
    data_ = on_host() ? BufferPool::local().take(bytes) : device_->memory->allocate(bytes);
    bytes_ = bytes;
    allocated_ = true;
  }

  std::size_t hash_of_saved() {
    return std::hash<std::string_view>()({static_cast<const char*>(data()), saved_bytes_});
  }

  void* elements() {
    if (packed_) unpack();
    return data_;
  }

  [[gnu::cold]] void unpack() {
    static std::mutex lock;
    const std::lock_guard guard(lock);
    if (allocated_) return;
    allocate(packed_->outputs * packed_->inputs * sizeof(float));
    const DeviceScope own(device_);
    launch(Unpack{packed_.get(), packed_->outputs, nullptr, static_cast<float*>(data_)});
  }

  [[noreturn, gnu::cold]] void throw_out_of_reach() const {
    throw Error("the tensor is on the device '" + name_of(device_) + "', but this thread computes on '" +
                name_of(active_device) + "'; clone() copies it there");
  }

  void* data_ = nullptr;
  const Device* device_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const PackedMatrix> packed_;
  std::size_t bytes_ = 0;
  std::atomic<std::size_t> saved_bytes_ = 0, saved_hash_ = 0;
  bool allocated_ = false;
};

}  // namespace heed::detail
