// Saving and loading tensors in the safetensors format, with their shapes checked. Needs the compiled library.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <heed/tensor/state_dict.hpp>

namespace heed {

namespace detail {
struct TensorFileState;
}  // namespace detail

/// Named tensors on their way to or from a file that PyTorch and NumPy can also read and write.
///
///     TensorFile().add("weight", weight).add("bias", bias).save("layer.safetensors");
///     auto weight = TensorFile("layer.safetensors").get<float, Out, In>("weight");
class TensorFile {
 public:
  /// Holds no tensors yet.
  TensorFile();
  /// Maps a file and checks its header. Throws Error, naming the file, if it is missing or damaged.
  explicit TensorFile(const std::filesystem::path& file);
  TensorFile(TensorFile&&) noexcept;
  TensorFile& operator=(TensorFile&&) noexcept;
  ~TensorFile();

  /// In alphabetical order.
  std::vector<std::string> names() const;

  /// A copy of a tensor, with the file's sizes for dynamic axes. Throws ShapeError if the number of axes or a static
  /// size differs, or if heed saved the tensor with other axes. Throws Error if there is no such tensor or its elements
  /// are of another type; float16, bfloat16 and float do widen to float and double.
  template <class T, class... Axes>
  Tensor<T, Axes...> get(const std::string& name) const {
    static_assert(sizeof(detail::Diagnostic<detail::Inferable<Axes...>>) != 0);
    return load<T, Axes...>(name, sizes_in_file(name, detail::shape_of<Axes...>));
  }

  /// The same, and every size must be the one given: `get<float>("weight", Out{10}, In{4})`.
  template <class T, AnyAxis First, AnyAxis... Rest>
  Tensor<T, First, Rest...> get(const std::string& name, First first, Rest... rest) const {
    return load<T, First, Rest...>(name, detail::sizes_of(first, rest...));
  }

  /// Adds a copy of the tensor as it is now, in place of any of that name. A merged axis is one axis in the file.
  template <class T, class... Axes>
  TensorFile& add(const std::string& name, const Tensor<T, Axes...>& tensor) {
    const auto copy = detail::on_host(detail::copied(detail::raw(tensor)));
    store(name, detail::safetensors_type<std::remove_const_t<T>>(), detail::shape_of<Axes...>, copy.sizes(),
          {copy.storage, copy.data()});
    return *this;
  }

  /// Adds a copy of each tensor of `state`.
  TensorFile& add(const StateDict& state);

  /// Overwrites each tensor of `state` with the one of its name, which `get` must accept for the same axes and sizes.
  /// If it throws, nothing has changed. The file may hold other tensors too.
  void load(const StateDict& state) const;

  /// Writes or replaces the file, whole or not at all. It may be the file that was opened.
  void save(const std::filesystem::path& file) const;

 private:
  template <class T, class... Axes>
  Tensor<T, Axes...> load(const std::string& name, const detail::Sizes& sizes) const {
    using Element = std::remove_const_t<T>;
    const auto values = read(name, detail::safetensors_type<Element>(), detail::shape_of<Axes...>, sizes);
    auto array = detail::Array<Element>::uninitialised(sizes);
    array.storage->write(0, values.get(), array.layout.elements() * sizeof(Element));
    return {detail::Trusted(), std::move(array)};
  }

  detail::Sizes sizes_in_file(const std::string& name, const detail::Shape& axes) const;
  std::shared_ptr<const void> read(const std::string& name, const std::string& type, const detail::Shape& axes,
                                   const detail::Sizes& sizes) const;
  void store(const std::string& name, const std::string& type, const detail::Shape& axes, const detail::Sizes& sizes,
             const std::shared_ptr<const void>& values);

  std::unique_ptr<detail::TensorFileState> state_;
};

namespace detail {
void load_strictly(const std::filesystem::path& file, const StateDict& state);
}

/// Saves things that have a `state_dict()`, such as parameters and their optimizer, in one file.
template <class... Parts>
  requires requires(const Parts&... parts) { (parts.state_dict(), ...); }
void save(const std::filesystem::path& file, const Parts&... parts) {
  StateDict all;
  (all.add("", parts.state_dict()), ...);
  TensorFile().add(all).save(file);
}

/// The way back, by `TensorFile::load`. It also throws Error if a tensor of the file would be left over, unless that is
/// an optimizer's or a moving average's.
template <class... Parts>
  requires requires(Parts&... parts) { (parts.state_dict(), ...); }
void load(const std::filesystem::path& file, Parts&... parts) {
  StateDict all;
  (all.add("", parts.state_dict()), ...);
  detail::load_strictly(file, all);
}

}  // namespace heed
