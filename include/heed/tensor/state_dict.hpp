// Tensors of any axes under their names: what there is to save of a model or an optimizer.
#pragma once

#include <map>
#include <string>

#include <heed/tensor/tensor.hpp>

namespace heed {
namespace detail {

/// The name that safetensors gives an element type.
template <class T>
std::string safetensors_type() {
  static_assert(sizeof(T) <= 8, "heed: safetensors has no type this wide; convert the tensor to double");
  if (std::is_same_v<T, bool>) return "BOOL";
  if (std::is_same_v<T, BFloat16>) return "BF16";
  return (is_real<T> ? 'F' : std::is_signed_v<T> ? 'I' : 'U') + std::to_string(8 * sizeof(T));
}

/// A row-major tensor whose type and axes are known at run time.
struct StateEntry {
  std::string type;
  const Shape* axes = nullptr;
  Sizes sizes;
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0, bytes = 0;  ///< where it lies in the storage

  template <class T>
  StateEntry(const Array<T>& x, const Shape& shape)
      : type(safetensors_type<T>()),
        axes(&shape),
        sizes(x.sizes()),
        storage(x.storage),
        offset(x.layout.offset * sizeof(T)),
        bytes(x.layout.elements() * sizeof(T)) {}

  /// The bytes where the host can read them: the tensor's own, or a copy of those on a device.
  std::shared_ptr<const char> read() const {
    if (storage->on_host()) return {storage, static_cast<const char*>(storage->data()) + offset};
    const auto copy = std::make_shared<std::vector<char>>(bytes);
    storage->read(offset, copy->data(), bytes);
    return {copy, copy->data()};
  }

  void write(const void* from) const {
    storage->write(offset, from, bytes);
    ++storage->version;
  }
};

}  // namespace detail

/// It shares the tensors' elements, so it serves for loading as well as for saving; see <heed/safetensors.hpp>.
class StateDict {
 public:
  /// Throws Error if the name is taken, or if the tensor is a view that is not row-major.
  template <class T, class... Axes>
    requires(!std::is_const_v<T>)
  StateDict& add(const std::string& name, const Tensor<T, Axes...>& tensor) {
    if (!detail::raw(tensor).layout.row_major())
      throw Error("StateDict: '" + name + "' is not row-major; add a clone()");
    return add(name, {detail::raw(tensor), detail::shape_of<Axes...>});
  }

  /// Adds all of `other`, with `prefix` before each name.
  StateDict& add(const std::string& prefix, const StateDict& other) {
    for (const auto& [name, entry] : other.entries_) add(prefix + name, entry);
    return *this;
  }

  StateDict& add(const std::string& name, const detail::StateEntry& entry) {
    if (!entries_.try_emplace(name, entry).second) throw Error("StateDict: there is a tensor '" + name + "' already");
    return *this;
  }

  const StateDict& state_dict() const { return *this; }
  const std::map<std::string, detail::StateEntry>& untyped(detail::Trusted) const { return entries_; }

 private:
  std::map<std::string, detail::StateEntry> entries_;
};

}  // namespace heed
