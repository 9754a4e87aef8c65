#include "store/arch/weight_names.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <heed/tensor/copy.hpp>

#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

/// The part of this shape, which follows `before` elements of others.
StoredTensor unfuse(StoredTensor fused, const Dimensions& shape, std::size_t before, std::size_t heads) {
  if (shape == fused.shape) return fused;
  return {shape, [=, fused = std::move(fused), each = element_count(shape) / heads] {
            return filled(heads * each, [&](std::span<float> out) {
              const auto values = fused.read();
              for (std::size_t head = 0; head < heads; ++head)
                std::copy_n(values.get() + (head * element_count(fused.shape) + before) / heads, each,
                            &out[head * each]);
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
              for (std::size_t first = 0; const StoredTensor& part : parts) {
                const auto values = part.read();
                const std::size_t each = element_count(part.shape) / heads;
                for (int head = 0; head < heads; ++head)
                  std::copy_n(values.get() + head * each, each, &out[head * (size / heads) + first]);
                first += each;
              }
            });
          }};
}

StoredTensor transposed(StoredTensor matrix, std::int64_t first, std::int64_t count) {
  const Index rows = matrix.shape.size() > 1 ? matrix.shape.front() : 1;
  const Dimensions shape = matrix.shape.size() > 1 ? Dimensions{count, rows} : Dimensions{count};
  return {shape, [=, matrix = std::move(matrix)] {
            return filled(count * rows, [&](std::span<float> out) {
              // Files are read on the host, whichever device the model is for.
              const detail::DeviceScope host(nullptr);
              const auto values = matrix.read();
              detail::Layout columns;
              columns.push({count, 1});
              columns.push({rows, matrix.shape.back()});
              using Floats = detail::Array<float>;
              copy_into(Floats::over(out.data(), detail::row_major(columns.sizes())),
                        Floats::over(values.get() + first, columns));
            });
          }};
}

WeightMap foreign_tensors(const StoredModel& model, const WeightNames& names, const std::string& prefix) {
  WeightMap tensors;
  for (const auto& [name, tensor] : model.weights) {
    const std::vector<std::string> parts = foreign_names(names, name);
    for (std::size_t i = 0, before = 0; i < parts.size(); ++i) {
      const Dimensions shape = part_shape(tensor.shape, i, parts.size(), model.config);
      tensors[prefix + parts[i]] = unfuse(tensor, shape, before, model.config.key_heads());
      before += element_count(shape);
    }
  }
  return tensors;
}

WeightMap with_parts_joined(WeightMap tensors, const std::vector<std::string>& joined) {
  std::map<std::string, std::vector<StoredTensor>> parts;
  for (auto& [name, tensor] : std::exchange(tensors, {})) {
    const std::size_t digit = name.rfind('.') - 1;
    const bool is_part = std::ranges::any_of(
        joined, [start = name.substr(0, digit)](const auto& each) { return start.ends_with(each); });
    parts[is_part ? std::string(name).erase(digit, 1) : name].push_back(std::move(tensor));
  }
  for (auto& [name, own] : parts) tensors[name] = fuse(std::move(own), 1);
  return tensors;
}

void split_parts(RawTensors& tensors, const std::string& joined, const std::vector<std::int64_t>& shares) {
  const std::int64_t total = std::accumulate(shares.begin(), shares.end(), std::int64_t{0});
  for (auto& [name, whole] : std::exchange(tensors, {})) {
    const std::size_t dot = name.rfind('.');
    if (!name.substr(0, dot).ends_with(joined) || dot == name.npos || whole.shape.empty() ||
        whole.shape[0] % total != 0) {
      tensors[name] = std::move(whole);
      continue;
    }
    for (std::size_t i = 0, skipped = 0; i < shares.size(); ++i) {
      RawTensor& part = tensors[std::string(name).insert(dot, std::to_string(i))] = whole;
      part.shape[0] = whole.shape[0] / total * shares[i];
      part.read = [read = whole.read, skipped] {
        const std::shared_ptr<const char> bytes = read();
        return std::shared_ptr<const char>(bytes, &bytes.get()[skipped]);
      };
      skipped += part.byte_count();
    }
  }
}

StoredTensor shifted_by(StoredTensor tensor, float offset) {
  return {tensor.shape, [offset, tensor] {
            return filled(element_count(tensor.shape), [&](std::span<float> out) {
              std::ranges::transform(std::span(tensor.read().get(), out.size()), out.begin(),
                                     [&](float x) { return x + offset; });
            });
          }};
}

StoredTensor scaled(StoredTensor tensor, float factor) {
  const Dimensions shape = tensor.shape;
  return {shape, [factor, size = element_count(shape), tensor = std::move(tensor)] {
            return filled(size, [&](std::span<float> out) {
              const auto values = tensor.read();
              for (std::size_t i = 0; i < size; ++i) out[i] = factor * values.get()[i];
            });
          }};
}

StoredTensor pick_rows(StoredTensor table, Tokens rows, float blank) {
  Dimensions shape = table.shape;
  const std::size_t width = element_count(shape) / shape.front();
  for (const Token row : rows) {
    if (row >= shape.front()) throw ShapeError("a table has no row " + std::to_string(row));
  }
  shape.front() = std::ssize(rows);
  return {shape, [=, table = std::move(table), rows = std::move(rows)] {
            return filled(rows.size() * width, [&](std::span<float> out) {
              const auto values = table.read();
              for (auto to = out.begin(); const Token row : rows)
                to = row < 0 ? std::fill_n(to, width, blank) : std::copy_n(values.get() + row * width, width, to);
            });
          }};
}

StoredTensor with_rows(StoredTensor table, Tokens rows, StoredTensor changed) {
  const Dimensions shape = table.shape;
  return {shape, [table = std::move(table), rows = std::move(rows), changed = std::move(changed)] {
            return filled(element_count(table.shape), [&](std::span<float> out) {
              std::copy_n(table.read().get(), out.size(), out.data());
              const auto values = changed.read();
              for (std::size_t i = 0, width = table.shape.back(); i < rows.size(); ++i)
                std::copy_n(values.get() + i * width, width, &out[rows[i] * width]);
            });
          }};
}

}  // namespace heed
