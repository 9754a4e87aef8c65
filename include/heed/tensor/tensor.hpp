// The tensor type.
#pragma once

#include <initializer_list>
#include <ranges>
#include <vector>

#include <heed/tensor/broadcast.hpp>
#include <heed/tensor/xtensor_bridge.hpp>

namespace heed {

/// A handle to shared storage, with named axes. Copies and views share the elements; `clone` does not. With a const
/// `T` the elements cannot be written through this handle or its views.
template <class T, class... Axes>
class Tensor : public detail::Handle<detail::Array<std::remove_const_t<T>>, std::is_const_v<T>, Axes...> {
  using Element = std::remove_const_t<T>;
  using Array = detail::Array<Element>;
  using Base = detail::Handle<Array, std::is_const_v<T>, Axes...>;
  static_assert(std::is_arithmetic_v<detail::Computed<Element>>,
                "heed: a tensor holds numbers or bool; give the element type before the axes");
  static_assert((AnyAxis<Axes> && ...),
                "heed: after the element type come axes; write each as Axis<\"name\"> or Merged<...>");
  static_assert(sizeof(detail::Diagnostic<detail::ShapeCheck<Axes...>>) != 0);

  /// Floats become integers by a cast, which checks them.
  template <class Given>
  using ReadAs = std::conditional_t<detail::is_real<Given> && std::is_integral_v<Element>, Given, Element>;

 public:
  using Base::Base;

  /// Zeros.
  explicit Tensor(Axes... axes)
    requires(sizeof...(Axes) > 0)
      : Tensor(full(Element(), axes...)) {}
  /// The same, where each dynamic axis has size 0.
  Tensor() : Base(detail::Trusted(), Array::full(detail::least_sizes(Base::shape_constant), Element())) {}

  /// Takes dynamic sizes for static axes, and explains sizes that are missing or out of order. It leaves
  /// `Tensor({heads, head_dim})` to mean one merged axis.
  template <AnyAxis... Given>
    requires(sizeof...(Given) > 0 && (sizeof...(Axes) > 1 || sizeof...(Given) == 1) &&
             !std::is_invocable_v<void(Axes...), Given...>)
  explicit Tensor(Given... axes) : Base(detail::Trusted(), Array::full(detail::sizes_of(axes...), Element())) {
    static_assert(sizeof(detail::Diagnostic<detail::SizesCheck<Tensor, Given...>>) != 0);
    detail::expect_static_sizes("Tensor", Base::shape_constant, this->layout());
  }

  /// The same axes in the same order. Sizes may become dynamic and elements const; making a size static is explicit.
  template <class U, class... Others>
    requires std::is_same_v<const U, const T> && (std::is_const_v<T> || !std::is_const_v<U>)
  explicit(detail::fixes_a_size(detail::shape_of<Axes...>, detail::shape_of<Others...>))
      Tensor(const Tensor<U, Others...>& other)
      : Base(detail::Trusted(), detail::raw(other)) {
    static_assert(sizeof(detail::Diagnostic<detail::SameAxes<Tensor, Tensor<U, Others...>>>) != 0);
    detail::expect_static_sizes("conversion", Base::shape_constant, this->layout());
  }

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  /// Assignment rebinds the handle, so it is refused on a temporary view, where `assign` is meant.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  static Tensor full(Element value, Axes... axes) {
    return {detail::Trusted(), Array::full(detail::sizes_of(axes...), value)};
  }

  /// Copies an xtensor expression.
  template <class Expression>
  static Tensor from(const xt::xexpression<Expression>& expression) {
    static_assert(sizeof(detail::Diagnostic<detail::Inferable<Axes...>>) != 0);
    using Read = ReadAs<typename Expression::value_type>;
    const auto values = detail::copy_from_xtensor<Read>(expression.derived_cast(), Base::shape_constant);
    return {detail::Trusted(), detail::converted<Element>(values)};
  }

  /// Copies values in row-major order.
  template <std::ranges::sized_range Range = std::initializer_list<Element>>
    requires(!xt::is_xexpression<Range>::value)
  static Tensor from(const Range& values, Axes... axes) {
    const detail::Sizes sizes = detail::sizes_of(axes...);
    expect_count("from", detail::row_major(sizes), std::ranges::size(values));
    using Read = ReadAs<std::ranges::range_value_t<Range>>;
    const auto write = [&](Read* to) { std::copy(std::ranges::begin(values), std::ranges::end(values), to); };
    return {detail::Trusted(), detail::converted<Element>(detail::Array<Read>::written(sizes, write))};
  }

  /// Uses the caller's row-major buffer, which must outlive the tensor and its views.
  static Tensor borrow(std::span<T> buffer, Axes... axes) {
    const detail::Layout layout = detail::row_major(detail::sizes_of(axes...));
    expect_count("borrow", layout, buffer.size());
    return borrowed(buffer.data(), layout);
  }

  template <std::ranges::range Temporary>
    requires(!std::ranges::borrowed_range<Temporary>)
  static Tensor borrow(Temporary&&, Axes...) = delete;

  /// Uses the elements of an xtensor container or strided view, which must outlive the tensor and its views.
  template <class Container>
    requires xt::is_xexpression<std::remove_const_t<Container>>::value
  static Tensor borrow(Container& container) {
    static_assert(sizeof(detail::Diagnostic<detail::Inferable<Axes...>>) != 0);
    return borrowed(container.data() + container.data_offset(),
                    detail::layout_of_xtensor(container, Base::shape_constant));
  }

  /// Uses memory with any strides, which count elements and are not negative. It must outlive the tensor and its views.
  static Tensor borrow(T* first, const std::array<Index, sizeof...(Axes)>& strides, Axes... axes) {
    detail::Layout layout = detail::row_major(detail::sizes_of(axes...));
    const detail::Shape& shape = Base::shape_constant;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Index stride = strides[axis];
      detail::expect_at_least("borrow", shape.leaves[shape.begin(axis)].name, "a stride", 0, stride);
      for (int i = shape.ends[axis] - 1; i >= shape.begin(axis); stride *= layout[i--].size) layout[i].stride = stride;
    }
    return borrowed(first, layout);
  }

  /// The first element, for use with `shape` and `strides`. It lasts as long as any tensor that shares it. Like
  /// `xt`, it throws for a tensor that is not in the memory of the host.
  T* data() const {
    T* first = this->raw_.data();
    if (!Base::read_only) this->raw_.storage->expose();
    return first;
  }

  /// The steps in elements, a merged axis counting as one.
  std::array<Index, sizeof...(Axes)> strides() const {
    std::array<Index, sizeof...(Axes)> steps{};
    const detail::Layout merged = detail::merge_factors(this->layout(), Base::shape_constant);
    for (int axis = 0; axis < merged.rank(); ++axis) steps[axis] = merged[axis].stride;
    return steps;
  }

  /// A row-major copy that shares nothing, on the device in use.
  Tensor<Element, Axes...> clone() const { return {detail::Trusted(), detail::copied(this->raw_)}; }

  /// The elements in row-major order. It waits for the device.
  std::vector<Element> to_vector() const {
    const Array array = detail::on_host(this->raw_);
    return std::vector<Element>(array.data(), array.data() + this->size());
  }

  /// A read-only xtensor view that keeps the storage alive.
  auto xt() const { return detail::xtensor_view<const Element, Base::rank>(this->raw_, Base::shape_constant); }

  /// The same, for writing.
  auto mutable_xt() {
    static_assert(sizeof(detail::Require<!Base::read_only, detail::tensor_is_read_only, Axes...>) != 0);
    writable("mutable_xt");
    data();  // marks the storage as exposed
    return detail::xtensor_view<Element, Base::rank>(this->raw_, Base::shape_constant);
  }

  Tensor& fill(Element value) {
    static_assert(sizeof(detail::Require<!Base::read_only, detail::tensor_is_read_only, Axes...>) != 0);
    writable("fill").fill(value);
    return *this;
  }

  /// Writes the elements of `source`, matched and broadcast by name. The two may overlap.
  template <class U, class... Others>
  Tensor& assign(const Tensor<U, Others...>& source) {
    static_assert(sizeof(detail::Require<!Base::read_only, detail::tensor_is_read_only, Axes...>) != 0);
    using Check = detail::BroadcastTo<Tensor, Tensor<U, Others...>>;
    static_assert(sizeof(detail::Diagnostic<Check>) != 0);
    if constexpr (!detail::fails<Check>) {
      Array from = detail::converted<Element>(detail::raw(source));
      const detail::Sizes sizes = detail::common_sizes<2>("assign", Check::plan, {&this->layout(), &from.layout});
      if (from.storage == this->raw_.storage || from.storage->exposed || this->raw_.storage->exposed)
        from = detail::copied(from);
      detail::copy_into(detail::permuted(writable("assign"), Check::plan.dims[0]),
                        detail::stretched(from, Check::plan.dims[1], sizes));
    }
    return *this;
  }

 private:
  static void expect_count(const std::string& operation, const detail::Layout& layout, std::size_t count) {
    if (layout.elements() == static_cast<Index>(count)) return;
    throw ShapeError(operation + ": the axes hold " + std::to_string(layout.elements()) + " elements, and " +
                     std::to_string(count) + " were given");
  }

  static Tensor borrowed(T* data, const detail::Layout& layout) {
    Array array = Array::over(data, layout);
    array.storage->exposed = true;
    return {detail::Trusted(), std::move(array)};
  }

  const Array& writable(std::string_view operation) {
    if (this->layout().repeats()) {
      throw Error(std::string(operation) +
                  ": this view repeats its elements, so it cannot be written; write to a clone() of it");
    }
    ++this->raw_.storage->version;
    return this->raw_;
  }
};

}  // namespace heed
