#include "arch/weight_names.hpp"

#include <heed/tensor.hpp>

#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

using axes::Heads, axes::Split, axes::Vocab;
/// All that follows the axes that are moved.
using Rest = Axis<"rest">;

/// Values that nothing else sees meanwhile, with axes.
template <class T, class... Axes>
Tensor<T, Axes...> typed(T* values, Axes... axes) {
  return {detail::Trusted(), detail::Array<float>::over(values, detail::row_major(detail::sizes_of(axes...)))};
}

StoredTensor unfuse(StoredTensor fused, Index index, Split count, Heads heads) {
  if (count.size() == 1) return fused;
  Dimensions shape = fused.shape;
  shape.front() /= count.size();
  return {shape, [=, fused = std::move(fused), size = element_count(shape)] {
            const Rest rest(size / heads.size());
            return filled(size, [&](std::span<float> out) {
              typed(out.data(), heads, rest).assign(at<Split>(typed(fused.read().get(), heads, count, rest), index));
            });
          }};
}

}  // namespace

std::vector<std::string> foreign_names(const WeightNames& names, const std::string& parameter) {
  const std::size_t kind = parameter.rfind('.');
  std::string module = parameter.substr(0, kind);
  std::string layer;
  if (const std::size_t digits = module.find_first_of("0123456789"); digits != std::string::npos) {
    layer = module.substr(digits, module.find('.', digits) - digits);
    module.replace(digits, layer.size(), "#");
  }
  std::vector<std::string> found = names.contains(module) ? names.at(module) : std::vector<std::string>();
  for (std::string& name : found) {
    if (!layer.empty()) name.replace(name.find('#'), 1, layer);
    name += parameter.substr(kind);
  }
  return found;
}

StoredTensor fuse(std::vector<StoredTensor> parts, int heads) {
  if (parts.size() == 1) return parts.front();
  Dimensions shape = parts.front().shape;
  const Rest rest(element_count(shape) / heads);
  shape.front() *= std::ssize(parts);
  return {shape, [=, parts = std::move(parts), size = element_count(shape)] {
            return filled(size, [&](std::span<float> out) {
              auto slots = unbind<Split>(typed(out.data(), Heads(heads), Split(parts.size()), rest));
              for (std::size_t i = 0; i < parts.size(); ++i)
                slots[i].assign(typed(parts[i].read().get(), Heads(heads), rest));
            });
          }};
}

WeightMap foreign_tensors(const StoredModel& model, const WeightNames& names, const std::string& prefix) {
  WeightMap tensors;
  for (const auto& [name, tensor] : model.weights) {
    const std::vector<std::string> parts = foreign_names(names, name);
    for (Index i = 0; i < std::ssize(parts); ++i) {
      tensors[prefix + parts[i]] = unfuse(tensor, i, Split(parts.size()), Heads(model.config.heads));
    }
  }
  return tensors;
}

StoredTensor pick_rows(StoredTensor table, Tokens rows, float blank) {
  Dimensions shape = table.shape;
  const Rest rest(element_count(shape) / shape.front());
  shape.front() = std::ssize(rows);
  return {shape, [=, table = std::move(table), rows = std::move(rows)] {
            const auto wanted = Tensor<Token, Vocab>::from(rows, Vocab(rows.size()));
            const auto picked =
                select<Vocab>(typed(table.read().get(), Vocab(table.shape.front()), rest), maximum(wanted, 0));
            return filled(picked.size(), [&](std::span<float> out) {
              typed(out.data(), Vocab(rows.size()), rest).assign(where(wanted >= 0, picked, blank));
            });
          }};
}

}  // namespace heed
