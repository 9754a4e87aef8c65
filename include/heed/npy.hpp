// NumPy's .npy files, through xtensor. Header-only.
#pragma once

#include <filesystem>
#include <fstream>

#include <heed/tensor/tensor.hpp>

#if __has_include(<xtensor/io/xnpy.hpp>)
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xnpy.hpp>
#endif

namespace heed {

/// Reads an array in C or Fortran order. Throws ShapeError if the number of axes or a static size differs, and Error if
/// the elements are of another type or the file is missing or cut short.
template <class T, class... Axes>
Tensor<T, Axes...> load_npy(const std::filesystem::path& file) try {
  static_assert(!detail::NarrowFloat<std::remove_const_t<T>>, "heed: 16-bit floats are read from safetensors alone");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error("it cannot be opened");
  stream.exceptions(std::ios::failbit);
  return Tensor<T, Axes...>::from(xt::load_npy<std::remove_const_t<T>>(stream));
} catch (const ShapeError& error) {
  throw ShapeError(file.string() + ": " + error.what());
} catch (const std::ios::failure&) {
  throw Error(file.string() + ": the file is cut short");
} catch (const std::exception& error) {
  throw Error(file.string() + ": " + error.what());
}

/// A merged axis is one axis in the file.
template <class T, class... Axes>
void save_npy(const std::filesystem::path& file, const Tensor<T, Axes...>& x) {
  static_assert(!detail::NarrowFloat<std::remove_const_t<T>>,
                "heed: .npy takes no 16-bit floats; use cast<float> or TensorFile");
  const auto rows = detail::on_host(detail::raw(x));
  const auto shape = x.shape();
  std::ofstream stream(file, std::ios::binary);
  stream << xt::dump_npy(
      xt::adapt(rows.data(), x.size(), xt::no_ownership(), std::vector<std::size_t>(shape.begin(), shape.end())));
  if (!stream.flush()) throw Error(file.string() + ": it cannot be written");
}

}  // namespace heed
