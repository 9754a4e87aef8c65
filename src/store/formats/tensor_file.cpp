// The untyped half of <heed/safetensors.hpp>.
#include <fmt/core.h>

#include <heed/safetensors.hpp>

#include "store/formats/safetensors.hpp"

namespace heed {

struct detail::TensorFileState {
  Safetensors contents;
  std::string origin;  ///< what messages start with

  std::string describe(const std::string& name) const { return fmt::format("{}tensor '{}'", origin, name); }

  const RawTensor& find(const std::string& name) const {
    if (!contents.tensors.contains(name)) throw Error(fmt::format("{}there is no tensor '{}'", origin, name));
    return contents.tensors.at(name);
  }
};

namespace {

/// The format has no names for axes, so they go into its metadata.
std::string axes_key(const std::string& name) { return "heed.axes." + name; }

/// As `batch=2 (heads=8 head_dim=64)`.
std::string axes_text(const detail::Shape& axes, const detail::Sizes& sizes) {
  std::string text;
  for (int axis = 0; axis < axes.rank(); ++axis) {
    std::string factors;
    for (int leaf = axes.begin(axis); leaf < axes.ends[axis]; ++leaf) {
      const std::string_view name = axes.leaves[leaf].name;
      factors += fmt::format("{}{}{}{}", factors.empty() ? "" : " ", name, name.empty() ? "" : "=", sizes[leaf]);
    }
    text += (axis == 0 ? "" : " ") + (axes.width(axis) > 1 ? "(" + factors + ")" : factors);
  }
  return text;
}

Dimensions shape_in_file(const detail::Shape& axes, const detail::Sizes& sizes) {
  const detail::Layout layout = detail::row_major(sizes);
  Dimensions shape(axes.rank());
  for (int axis = 0; axis < axes.rank(); ++axis) shape[axis] = layout.elements(axes.begin(axis), axes.ends[axis]);
  return shape;
}

template <class To, class From>
std::shared_ptr<const void> converted(const From* values, std::size_t count) {
  const std::shared_ptr<To[]> out(new To[count]);
  std::transform(values, &values[count], out.get(), [](From value) { return static_cast<To>(value); });
  return {out, out.get()};
}

}  // namespace

TensorFile::TensorFile() : state_(std::make_unique<detail::TensorFileState>()) {}
TensorFile::TensorFile(const std::filesystem::path& file) : TensorFile() {
  *state_ = {read_safetensors(file), file.string() + ": "};
}
TensorFile::TensorFile(TensorFile&&) noexcept = default;
TensorFile& TensorFile::operator=(TensorFile&&) noexcept = default;
TensorFile::~TensorFile() = default;

std::vector<std::string> TensorFile::names() const {
  std::vector<std::string> all;
  all.reserve(state_->contents.tensors.size());
  for (const auto& [name, tensor] : state_->contents.tensors) all.push_back(name);
  return all;
}

TensorFile& TensorFile::add(const StateDict& state) {
  for (const auto& [name, entry] : detail::raw(state)) {
    const auto copy = std::make_shared<std::vector<std::byte>>(entry.bytes);
    entry.storage->read(entry.offset, copy->data(), entry.bytes);
    store(name, entry.type, *entry.axes, entry.sizes, {copy, copy->data()});
  }
  return *this;
}

void TensorFile::load(const StateDict& state) const {
  for (const auto& [name, entry] : detail::raw(state)) read(name, entry.type, *entry.axes, entry.sizes);
  for (const auto& [name, entry] : detail::raw(state)) {
    entry.write(read(name, entry.type, *entry.axes, entry.sizes).get());
  }
}

void detail::load_strictly(const std::filesystem::path& file, const StateDict& state) {
  const TensorFile opened(file);
  for (const std::string& name : opened.names()) {
    if (raw(state).contains(name) || name.starts_with("optimizer.") || name.starts_with("average.")) continue;
    throw Error(fmt::format(
        "{}: tensor '{}' belongs to nothing that is being loaded; to take just some tensors, use TensorFile::load",
        file.string(), name));
  }
  opened.load(state);
}

void TensorFile::save(const std::filesystem::path& file) const {
  write_safetensors(file, state_->contents.tensors, state_->contents.metadata);
}

detail::Sizes TensorFile::sizes_in_file(const std::string& name, const detail::Shape& axes) const {
  const Dimensions& shape = state_->find(name).shape;
  if (std::ssize(shape) != axes.rank()) {
    throw ShapeError(fmt::format("{} has shape {}, and so not the {} axes that were asked for", state_->describe(name),
                                 shape_text(shape), axes.rank()));
  }
  detail::Sizes sizes;
  for (const std::int64_t size : shape) sizes.push(size);
  return detail::split_factors(detail::row_major(sizes), axes, state_->describe(name)).sizes();
}

std::shared_ptr<const void> TensorFile::read(const std::string& name, const std::string& type,
                                             const detail::Shape& axes, const detail::Sizes& sizes) const {
  const RawTensor& tensor = state_->find(name);
  const std::string wanted = axes_text(axes, sizes);
  const Metadata& metadata = state_->contents.metadata;
  const bool named = metadata.contains(axes_key(name));
  if (tensor.shape != shape_in_file(axes, sizes) || (named && metadata.at(axes_key(name)) != wanted)) {
    throw ShapeError(fmt::format("{} is {}, but [{}] was asked for", state_->describe(name),
                                 named ? "[" + metadata.at(axes_key(name)) + "]" : shape_text(tensor.shape), wanted));
  }

  const std::size_t count = element_count(tensor.shape);
  const bool widens = tensor.type == DType::f32 || tensor.type == DType::f16 || tensor.type == DType::bf16;
  if (widens && type == "F32") return as_floats(tensor).read();
  if (widens && type == "F64") return converted<double>(as_floats(tensor).read().get(), count);
  if (dtype_name(tensor.type) != type) {
    throw Error(
        fmt::format("{} holds {}, but {} was asked for", state_->describe(name), dtype_name(tensor.type), type));
  }
  // A byte other than 0 or 1 is not a valid bool.
  return tensor.type == DType::boolean ? converted<bool>(tensor.read().get(), count) : tensor.read();
}

void TensorFile::store(const std::string& name, const std::string& type, const detail::Shape& axes,
                       const detail::Sizes& sizes, const std::shared_ptr<const void>& values) {
  state_->contents.tensors[name] = {*dtype_named(type), shape_in_file(axes, sizes),
                                    [values] { return std::static_pointer_cast<const char>(values); }};
  state_->contents.metadata[axes_key(name)] = axes_text(axes, sizes);
}

}  // namespace heed
