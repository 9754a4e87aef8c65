// Parameters that an optimizer treats apart from the rest.
#pragma once

#include <functional>
#include <optional>

#include <heed/optim/parameter_list.hpp>

namespace heed {
namespace optim {

/// A parameter belongs to the first group that selects it.
struct ParameterGroup {
  std::function<bool(const nn::ParameterInfo&)> selects;
  /// In place of the optimizer's own.
  std::optional<double> weight_decay{};
  /// Multiplies the learning rate. To spare the gradient too, use `Parameters::freeze`.
  double rate_scale = 1;
};

/// Selects gains and biases, which are usually spared weight decay.
inline bool is_vector(const nn::ParameterInfo& parameter) { return parameter.shape.size() < 2; }

}  // namespace optim

namespace detail {

struct GroupSettings {
  double weight_decay, rate_scale;
};

template <class T>
std::vector<GroupSettings> assign_groups(const ParameterList<T>& parameters,
                                         const std::vector<optim::ParameterGroup>& groups, double weight_decay) {
  std::vector<GroupSettings> settings;
  for (const Parameter<T>& parameter : parameters.all()) {
    const auto group =
        std::find_if(groups.begin(), groups.end(), [&](const auto& each) { return each.selects(parameter.info); });
    settings.push_back({weight_decay, 1});
    if (group != groups.end()) settings.back() = {group->weight_decay.value_or(weight_decay), group->rate_scale};
  }
  return settings;
}

}  // namespace detail
}  // namespace heed
