// Where layers get their parameters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <heed/autograd.hpp>
#include <heed/nn/init.hpp>
#include <heed/nn/options.hpp>

namespace heed {
namespace nn {

/// A parameter apart from its values.
struct ParameterInfo {
  std::string name;
  std::vector<std::string> axes;  ///< their names; a merged axis is one, such as "(heads head_dim)"
  std::vector<Index> shape;
};

}  // namespace nn

namespace detail {

/// What a layer does with a parameter.
enum class Use { other, product, gain };

/// All that a layer says when it asks for a parameter. A model's size, arithmetic and memory follow from these.
struct ParameterRequest {
  std::string name;
  const Shape* axes = nullptr;
  Sizes sizes;
  nn::Initializer initializer;
  Use use = Use::other;
  std::string_view along{};  ///< the axis at each of whose positions the layer runs, if the model has said

  nn::ParameterInfo info() const {
    nn::ParameterInfo info{name, {}, {}};
    for (int axis = 0; axis < axes->rank(); ++axis) {
      std::string names;
      for (int leaf = axes->begin(axis); leaf < axes->ends[axis]; ++leaf) {
        names.append(names.empty() ? "" : " ").append(axes->leaves[leaf].name);
      }
      info.axes.push_back(axes->width(axis) > 1 ? '(' + names.append(")") : names);
      info.shape.push_back(row_major(sizes).elements(axes->begin(axis), axes->ends[axis]));
    }
    return info;
  }
};

template <class T>
struct Weight {
  Traced<T> values{};
  std::string name{};
};

template <class T>
class WeightSource {
 public:
  WeightSource() = default;
  /// A scope refers to one object, and so not to its copies.
  WeightSource(const WeightSource&) {}
  WeightSource& operator=(const WeightSource&) { return *this; }  // NOLINT(bugprone-unhandled-self-assignment)
  virtual ~WeightSource() = default;
  std::weak_ptr<WeightSource> handle() const { return self_; }

  virtual Weight<T> make(const ParameterRequest& request) = 0;
  /// Told that an embedding's table also multiplies, as an output layer.
  virtual void note_tied(const std::string& /*name*/) {}
  /// Told of attention from one axis to another, whose heads together have this width.
  virtual void note_attention(std::string_view /*queries*/, std::string_view /*keys*/, Index /*width*/) {}
  /// Told of the size of a matrix that an adapter leaves frozen.
  virtual void note_frozen(Index /*elements*/) {}

 private:
  std::shared_ptr<WeightSource> self_{this, [](WeightSource*) {}};
};

}  // namespace detail

namespace nn {

/// Where a layer keeps its parameters: a store, and the start of their names. `scope / "up"` is one further in.
template <class T = float>
class Scope {
 public:
  Scope(detail::WeightSource<T>& source) : source_(source.handle()) {}

  Scope operator/(const std::string& name) const {
    Scope inner = *this;
    inner.prefix_ += name + ".";
    return inner;
  }

  /// The same scope with its parameters frozen, and a low-rank adapter on each Linear that is built in it. The
  /// adapters' parameters lie in the store of `adapters`, under their layers' names.
  Scope with_lora(const Scope& adapters, const LoraOptions& options = {}) const {
    Scope adapted = *this;
    adapted.adapters_ = adapters.source_;
    adapted.lora_ = options;
    return adapted;
  }

  /// The same scope, for stacks that keep just each block's input, and run the block again in the backward pass.
  Scope with_recomputation(bool on = true) const {
    Scope changed = *this;
    changed.recompute_ = on ? detail::recomputed<T> : nullptr;
    return changed;
  }

  /// A parameter for a layer of your own.
  template <AnyAxis... Axes>
  Var<T, Axes...> parameter(const std::string& name, const Initializer& initializer, Axes... axes) const {
    return {detail::Trusted(), weight(name, detail::Use::other, initializer, axes...).values};
  }

  /// One that starts as zeros.
  template <AnyAxis... Axes>
  Var<T, Axes...> parameter(const std::string& name, Axes... axes) const {
    return parameter(name, init::constant(0), axes...);
  }

  // For heed's own layers.

  template <class... Axes>
  detail::Weight<T> weight(const std::string& name, detail::Use use, const Initializer& initializer,
                           Axes... axes) const {
    auto made = untyped({}).make(
        {prefix_ + name, &detail::shape_of<Axes...>, detail::sizes_of(axes...), initializer, use, along_});
    made.name = prefix_ + name;
    if (adapters_) made.values = {made.values.value};
    return made;
  }

  /// After `with_lora`, where this layer's adapter lies, and its options.
  std::optional<std::pair<Scope, LoraOptions>> adapter(detail::Trusted) const {
    if (!adapters_) return std::nullopt;
    Scope own = *this;
    own.source_ = *std::exchange(own.adapters_, std::nullopt);
    return std::pair(own, lora_);
  }

  /// Null without `with_recomputation`.
  detail::Recompute<T> recompute(detail::Trusted) const { return recompute_; }

  /// The same scope, for layers that run at each position of an axis.
  Scope along(detail::Trusted, std::string_view axis) const {
    Scope inner = *this;
    inner.along_ = axis;
    return inner;
  }

  detail::WeightSource<T>& untyped(detail::Trusted) const {
    const auto source = source_.lock();
    if (!source)
      throw Error("the scope '" + prefix_ + "' has outlived its Parameters; keep those until the model is built");
    return *source;
  }

 private:
  using Source = std::weak_ptr<detail::WeightSource<T>>;
  Source source_;
  std::string prefix_;
  std::string_view along_;
  std::optional<Source> adapters_;
  LoraOptions lora_;
  detail::Recompute<T> recompute_ = nullptr;
};

}  // namespace nn
}  // namespace heed
