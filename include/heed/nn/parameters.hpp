// The named parameters of a model.
#pragma once

#include <cmath>
#include <map>
#include <string>

#include <heed/autograd.hpp>

namespace heed {
namespace detail {

enum class Initial {
  zeros,
  ones,
  xavier,  ///< uniform within ±√(6 / (rows + columns))
  rows,    ///< normal, so that each row has about unit length
};

/// For inference a matrix may come packed; `values` then need have nothing but its layout.
template <class T>
struct Weight {
  Traced<T> values{};
  std::shared_ptr<const PackedMatrix> packed{};
};

/// Starting values depend on the seed and the name, and not on what else the model holds.
template <class T>
void initialise(const Array<T>& values, Initial initial, std::uint64_t seed, std::string_view name) {
  for (const char letter : name) seed = random_bits(seed, static_cast<unsigned char>(letter));
  const auto rows = static_cast<double>(values.layout[0].size);
  const auto columns = static_cast<double>(values.layout[values.layout.rank() - 1].size);
  const auto draw = [&](Index i) -> double {
    if (initial == Initial::xavier) return (2 * random_fraction(seed, i) - 1) * std::sqrt(6 / (rows + columns));
    if (initial == Initial::rows) return random_normal(seed, i) / std::sqrt(columns);
    return initial == Initial::ones;
  };
  const Index count = values.layout.elements();
  for (Index i = 0; i < count; ++i) values.data()[i] = static_cast<T>(draw(i));
}

/// Where layers get their parameters.
template <class T>
class WeightSource {
 public:
  virtual ~WeightSource() = default;
  virtual Weight<T> make(const std::string& name, const Sizes& sizes, Initial initial) = 0;
};

}  // namespace detail

namespace nn {

/// Where a layer keeps its parameters: a store, and the start of their names. `scope / "up"` is one further in.
template <class T = float>
class Scope {
 public:
  Scope(detail::WeightSource<T>& source) : source_(&source) {}

  Scope operator/(const std::string& name) const {
    Scope inner = *this;
    inner.prefix_ += name + ".";
    return inner;
  }

  /// A parameter for a layer of your own, which starts as zeros.
  template <class... Axes>
  Var<T, Axes...> parameter(const std::string& name, Axes... axes) const {
    return {detail::Trusted(), weight(name, detail::Initial::zeros, axes...).values};
  }

  template <class... Axes>
  detail::Weight<T> weight(const std::string& name, detail::Initial initial, Axes... axes) const {
    return source_->make(prefix_ + name, detail::sizes_of(axes...), initial);
  }

 private:
  detail::WeightSource<T>* source_;
  std::string prefix_;
};

/// The axis of a parameter seen as a row-major list of numbers.
using Element = Axis<"element">;

/// Creates the parameters of layers, and lists them by name for optimisers and for saving. Layers share the elements,
/// and may outlive this.
template <class T = float>
class Parameters final : public detail::WeightSource<T> {
 public:
  explicit Parameters(std::uint64_t seed = 1) : seed_(seed) {}

  Scope<T> operator/(const std::string& name) { return Scope<T>(*this) / name; }

  const Var<T, Element>& at(const std::string& name) const {
    const auto found = all_.find(name);
    if (found == all_.end()) throw Error("there is no parameter '" + name + "'");
    return found->second;
  }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

  void zero_grad() const {
    for (const auto& [name, parameter] : all_) parameter.zero_grad();
  }

 private:
  detail::Weight<T> make(const std::string& name, const detail::Sizes& sizes, detail::Initial initial) override {
    const auto leaf = detail::Traced<T>::leaf(detail::Array<T>::uninitialised(sizes));
    detail::initialise(leaf.value, initial, seed_, name);
    const auto flat = [](const detail::Layout& layout) {
      return detail::row_major(detail::sizes_of(Element(layout.elements())));
    };
    const detail::Traced<T> list{relaid(leaf.value, flat), leaf.node, flat(leaf.slot)};
    if (!all_.try_emplace(name, detail::Trusted(), list).second) {
      throw Error("there is a parameter '" + name + "' already; give each layer a name of its own");
    }
    return {leaf};
  }

  std::uint64_t seed_;
  std::map<std::string, Var<T, Element>> all_;
};

}  // namespace nn
}  // namespace heed
