// The named parameters of a model.
#pragma once

#include <map>

#include <heed/nn/scope.hpp>

namespace heed {
namespace detail {

template <class T>
struct Parameter {
  nn::ParameterInfo info;
  const Shape* axes;
  Traced<T> leaf;
};

}  // namespace detail

namespace nn {

/// The axis of a parameter seen as a row-major list of numbers.
using Element = Axis<"element">;

/// Creates the parameters of layers, and keeps them by name, with their axes. Layers share the elements, and may
/// outlive this.
template <class T = float>
class Parameters final : public detail::WeightSource<T> {
 public:
  explicit Parameters(std::uint64_t seed = 1) : seed_(seed) {}
  /// A copy would share its elements. To copy values, load one's `state_dict` into the other's.
  Parameters(const Parameters&) = delete;
  Parameters(Parameters&&) noexcept = default;
  Parameters& operator=(Parameters&&) noexcept = default;

  Scope<T> operator/(const std::string& name) { return Scope<T>(*this) / name; }

  /// A parameter with its own axes, which must be the ones given; throws ShapeError otherwise.
  template <AnyAxis... Axes>
  Var<T, Axes...> get(const std::string& name) const {
    const detail::Parameter<T>& parameter = find(name);
    if (detail::compare(detail::shape_of<Axes...>, *parameter.axes)) {
      std::string axes;
      for (const std::string& axis : parameter.info.axes) axes.append(" ").append(axis);
      throw ShapeError("parameter '" + name + "' has other axes than those asked for; its own are:" + axes);
    }
    detail::expect_static_sizes("get", detail::shape_of<Axes...>, parameter.leaf.value.layout);
    return {detail::Trusted(), parameter.leaf};
  }

  /// A parameter as a list of numbers. Iterating gives each name with that list, in alphabetical order.
  const Var<T, Element>& at(const std::string& name) const { return flat_.at(find(name).info.name); }
  auto begin() const { return flat_.begin(); }
  auto end() const { return flat_.end(); }

  const ParameterInfo& info(const std::string& name) const { return find(name).info; }

  /// The number of elements in all.
  Index count() const {
    Index total = 0;
    for (const auto& [name, parameter] : flat_) total += parameter.size();
    return total;
  }

  /// Gives a parameter new values, which depend on the seed and its name, and not on what else the model holds.
  void initialize(const std::string& name, const Initializer& initializer) const {
    const detail::Parameter<T>& parameter = find(name);
    const Index count = parameter.leaf.value.layout.elements();
    const auto rows = static_cast<double>(parameter.info.shape.empty() ? 1 : parameter.info.shape[0]);
    InitContext at{rows, static_cast<double>(count) / std::max(rows, 1.0), seed_};
    for (const char letter : name) at.key = detail::random_bits(at.key, static_cast<unsigned char>(letter));
    parameter.leaf.value.overwrite([&](T* values) {
      for (; at.element < count; ++at.element) values[at.element] = static_cast<T>(initializer(at));
    });
    ++parameter.leaf.value.storage->version;
  }

  void zero_grad() const {
    for (const auto& [name, parameter] : flat_) {
      if (parameter.requires_grad()) parameter.zero_grad();
    }
  }

  /// Makes constants of the parameter with this name, or of all in the scope with it: they get no gradient and no
  /// state in an optimizer, which must be made afterwards. An empty prefix stands for all.
  void freeze(const std::string& prefix = {}) { set_frozen(prefix, true); }
  void unfreeze(const std::string& prefix = {}) { set_frozen(prefix, false); }

  StateDict state_dict() const {
    StateDict state;
    for (const auto& [name, parameter] : all_) state.add(name, {parameter.leaf.value, *parameter.axes});
    return state;
  }

  const std::map<std::string, detail::Parameter<T>>& untyped(detail::Trusted) const { return all_; }
  /// Counts the changes to which parameters train.
  std::shared_ptr<const Index> revision(detail::Trusted) const { return revision_; }

 private:
  void set_frozen(const std::string& prefix, bool frozen) {
    const std::string scope = prefix.empty() || prefix.ends_with('.') ? prefix : prefix + '.';
    bool found = false;
    for (auto& [name, parameter] : all_) {
      if (name != prefix && !name.starts_with(scope)) continue;
      found = true;
      if (parameter.leaf.node->frozen == frozen) continue;
      if (frozen && parameter.leaf.node->gradient) parameter.leaf.sink().zeroed().fill(0);
      parameter.leaf.node->frozen = frozen;
      ++*revision_;
    }
    if (!found) throw Error("there is no parameter or scope '" + prefix + "'");
  }

  const detail::Parameter<T>& find(const std::string& name) const {
    const auto found = all_.find(name);
    if (found == all_.end()) throw Error("there is no parameter '" + name + "'");
    return found->second;
  }

  detail::Weight<T> make(const detail::ParameterRequest& request) override {
    const std::string& name = request.name;
    const auto leaf = detail::Traced<T>::leaf(detail::Array<T>::persistent(request.sizes));
    if (!all_.try_emplace(name, detail::Parameter<T>{request.info(), request.axes, leaf}).second) {
      throw Error("there is a parameter '" + name + "' already; give each layer a name of its own");
    }
    const detail::Layout list = detail::row_major(detail::sizes_of(Element(leaf.slot.elements())));
    flat_.try_emplace(name, detail::Trusted(), detail::Traced<T>{{leaf.value.storage, list}, leaf.node, list});
    initialize(name, request.initializer);
    ++*revision_;
    return {leaf};
  }

  std::uint64_t seed_;
  std::shared_ptr<Index> revision_ = std::make_shared<Index>();
  std::map<std::string, detail::Parameter<T>> all_;
  std::map<std::string, Var<T, Element>> flat_;
};

}  // namespace nn
}  // namespace heed
