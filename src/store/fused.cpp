#include "store/fused.hpp"

#include <algorithm>
#include <utility>

#include "store/formats/raw_tensor.hpp"

namespace heed {

StoredTensor fuse(std::vector<StoredTensor> parts, int heads) {
  if (parts.size() == 1) return parts.front();
  Dimensions shape = parts.front().shape;
  const std::size_t block = element_count(shape) / heads;
  shape.front() *= std::ssize(parts);
  return {shape, [parts = std::move(parts), heads, block] {
            return filled(parts.size() * heads * block, [&](std::span<float> out) {
              for (std::size_t index = 0; index < parts.size(); ++index) {
                const auto part = parts[index].read();
                for (int head = 0; head < heads; ++head) {
                  std::copy_n(&part.get()[head * block], block, &out[(head * parts.size() + index) * block]);
                }
              }
            });
          }};
}

StoredTensor unfuse(StoredTensor fused, std::size_t index, std::size_t count, int heads) {
  if (count == 1) return fused;
  Dimensions shape = fused.shape;
  shape.front() /= static_cast<std::int64_t>(count);
  const std::size_t block = element_count(shape) / heads;
  return {shape, [fused = std::move(fused), index, count, heads, block] {
            return filled(heads * block, [&](std::span<float> out) {
              const auto all = fused.read();
              for (int head = 0; head < heads; ++head) {
                std::copy_n(&all.get()[(head * count + index) * block], block, &out[head * block]);
              }
            });
          }};
}

}  // namespace heed
