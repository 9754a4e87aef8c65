// What optimizers share: the parameters that they work on.
#pragma once

#include <heed/backend/portable/optimizer.hpp>
#include <heed/nn/parameters.hpp>

namespace heed::detail {

using ParameterFilter = std::function<bool(const nn::ParameterInfo&)>;

/// An array for each parameter.
template <class T>
using PerParameter = std::vector<Array<T>>;

/// The parameters that train when this is made.
template <class T>
class ParameterList {
 public:
  /// With `selects`, just those that it accepts, which may be none.
  ParameterList(std::string_view user, const nn::Parameters<T>& parameters, const ParameterFilter& selects = {})
      : user_(user), revision_(parameters.revision({})), made_at_(*revision_) {
    for (const auto& [name, parameter] : raw(parameters)) {
      if (parameter.leaf.tracked() && (!selects || selects(parameter.info))) all_.push_back(parameter);
    }
    if (raw(parameters).empty())
      throw UsageError(std::string(user) + ": there are no parameters; build the model first");
  }

  /// Throws if the list is no longer that of the parameters that train.
  void expect_current() const {
    if (*revision_ == made_at_) return;
    throw UsageError(std::string(user_) +
                     ": a parameter was added, frozen or unfrozen after this was made; make it last");
  }

  const std::vector<Parameter<T>>& all() const { return all_; }
  std::size_t size() const { return all_.size(); }

  const Array<T>& value(std::size_t i) const { return all_[i].leaf.value; }
  /// To write to: a backward pass that saved it will refuse to run.
  const Array<T>& written(std::size_t i) const {
    ++value(i).storage->version;
    return value(i);
  }
  Array<T> gradient(std::size_t i) const { return all_[i].leaf.sink().zeroed(); }

  PerParameter<T> zeros() const {
    PerParameter<T> arrays;
    for (std::size_t i = 0; i < size(); ++i) arrays.push_back(Array<T>::persistent(value(i).sizes()));
    return arrays;
  }

  /// `arrays` under the names of the parameters, and with their axes.
  StateDict named(const PerParameter<T>& arrays) const {
    StateDict state;
    for (std::size_t i = 0; i < arrays.size(); ++i) state.add(all_[i].info.name, {arrays[i], *all_[i].axes});
    return state;
  }

 private:
  std::string_view user_;
  std::shared_ptr<const Index> revision_;
  Index made_at_;
  std::vector<Parameter<T>> all_;
};

/// y += factor x, where `factor` has no axes.
template <class T>
void add_scaled(const Array<T>& y, const Tensor<T>& factor, const Array<T>& x) {
  map_into(function::MultiplyAdd(), y, spread(raw(factor), y.sizes()), x, y);
}

}  // namespace heed::detail
