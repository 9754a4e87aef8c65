#include "store/arch/weight_names.hpp"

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

/// The part of this shape, which follows `before` elements of others.
StoredTensor unfuse(StoredTensor fused, const Dimensions& shape, std::size_t before, Heads heads) {
  if (shape == fused.shape) return fused;
  return {shape, [=, fused = std::move(fused), size = element_count(shape)] {
            const Rest rest(size / heads.size()), all(element_count(fused.shape) / heads.size());
            const auto first = static_cast<Index>(before) / heads.size();
            return filled(size, [&](std::span<float> out) {
              typed(out.data(), heads, rest)
                  .assign(slice<Rest>(typed(fused.read().get(), heads, all), first, first + rest.size()));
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

Dimensions part_shape(Dimensions whole, std::size_t index, std::size_t count, const ModelConfig& config) {
  const int group = count == 3 ? config.heads / config.key_heads() : 1;
  whole.front() = whole.front() / static_cast<std::int64_t>(count + group - 1) * (index == 0 ? group : 1);
  return whole;
}

StoredTensor fuse(std::vector<StoredTensor> parts, int heads) {
  if (parts.size() == 1) return parts.front();
  Dimensions shape = parts.front().shape;
  for (const StoredTensor& part : std::span(parts).subspan(1)) shape.front() += part.shape.front();
  return {shape, [=, parts = std::move(parts), size = element_count(shape)] {
            return filled(size, [&](std::span<float> out) {
              const auto whole = typed(out.data(), Heads(heads), Rest(size / heads));
              for (Index first = 0; const StoredTensor& part : parts) {
                const Rest rest(element_count(part.shape) / heads);
                slice<Rest>(whole, first, first + rest.size()).assign(typed(part.read().get(), Heads(heads), rest));
                first += rest.size();
              }
            });
          }};
}

StoredTensor transposed(StoredTensor matrix, std::int64_t first, std::int64_t count) {
  const Rest rows(matrix.shape.size() > 1 ? matrix.shape.front() : 1);
  const Dimensions shape = matrix.shape.size() > 1 ? Dimensions{count, rows.size()} : Dimensions{count};
  return {shape, [=, matrix = std::move(matrix)] {
            return filled(count * rows.size(), [&](std::span<float> out) {
              const auto values = matrix.read();
              const auto columns = typed(values.get(), rows, Split(matrix.shape.back()));
              typed(out.data(), Split(count), rows).assign(slice<Split>(columns, first, first + count));
            });
          }};
}

WeightMap foreign_tensors(const StoredModel& model, const WeightNames& names, const std::string& prefix) {
  WeightMap tensors;
  for (const auto& [name, tensor] : model.weights) {
    const std::vector<std::string> parts = foreign_names(names, name);
    for (std::size_t i = 0, before = 0; i < parts.size(); ++i) {
      const Dimensions shape = part_shape(tensor.shape, i, parts.size(), model.config);
      tensors[prefix + parts[i]] = unfuse(tensor, shape, before, Heads(model.config.key_heads()));
      before += element_count(shape);
    }
  }
  return tensors;
}

StoredTensor scaled(StoredTensor tensor, float factor) {
  const Dimensions shape = tensor.shape;
  return {shape, [factor, all = Rest(element_count(shape)), tensor = std::move(tensor)] {
            return filled(all.size(), [&](std::span<float> out) {
              typed(out.data(), all).assign(factor * typed(tensor.read().get(), all));
            });
          }};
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
