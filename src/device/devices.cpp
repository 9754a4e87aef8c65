#include "device/devices.hpp"

#include <heed/backend/float16.hpp>
#include <heed/backend/portable/copy.hpp>

#include "device/checked/checked.hpp"
#include "device/checked/queue.hpp"
#include "device/cpu/machine.hpp"
#include "device/cpu/narrow_rows.hpp"
#include "device/cpu/outliers.hpp"
#include "device/gpus.hpp"
#include "support/option_values.hpp"
#include "support/printable.hpp"

namespace heed {

using detail::Storage;

namespace {

std::shared_ptr<Storage> storage_of(const std::shared_ptr<const detail::PackedMatrix>& matrix) {
  if (memory_of(detail::active_device) == nullptr) return std::make_shared<Storage>(matrix);
  // Jobs that wait in the queue may still read it.
  const auto hand_to_queue = [matrix](const detail::PackedMatrix*) { CheckedQueue::instance().keep(matrix); };
  return std::make_shared<Storage>(std::shared_ptr<const detail::PackedMatrix>(matrix.get(), hand_to_queue));
}

}  // namespace

const detail::Device& find_device(std::string_view name, MatmulPrecision precision) {
  // No GPU is chosen unasked, since the back end has not run on one.
  if (name == "cpu" || name == "auto") return cpu_device(precision);
  if (name == "checked") return checked_device(precision);
  const std::optional<int> number = name.starts_with("cuda:") ? whole_number<int>(name.substr(5)) : std::nullopt;
  if (name != "cuda" && number.value_or(-1) < 0)
    throw UsageError("there is no device '" + printable(name) + "'; choose auto, cpu, cuda, cuda:N or checked");
  return open_gpu(number).device(precision_on(name, precision) == MatmulPrecision::bfloat16);
}

MatmulPrecision precision_on(std::string_view device, MatmulPrecision request) {
  using enum MatmulPrecision;
  if (!device.starts_with("cuda")) return resolved(request);
  return request == bfloat16 || request == fastest ? bfloat16 : float32;
}

std::shared_ptr<Storage> plain_storage(std::span<const float> values) {
  if (memory_of(detail::active_device) == nullptr) {
    // Not from the thread's pool, which would round its size up and keep it once it is freed.
    const auto copy = std::make_shared<std::vector<float>>(values.begin(), values.end());
    return std::make_shared<Storage>(copy->data(), copy);
  }
  auto plain = std::make_shared<Storage>(values.size_bytes());
  plain->write(0, values.data(), values.size_bytes());
  return plain;
}

std::shared_ptr<Storage> quantized_storage(const QuantizedRows& rows, Index out, Index in, Arena& arena) {
  const auto pack = kernel_sets().front().pack_codes;
  return pack == nullptr || gpu_of(detail::active_device) != nullptr ? nullptr : storage_of(pack(rows, out, in, arena));
}

std::shared_ptr<Storage> packed_storage(const float* weight, Index out, Index in, Precision precision, Arena& arena,
                                        const MatrixInputs& inputs) {
  if (gpu_of(detail::active_device) != nullptr) {
    const bool rounds = precision != Precision::float32 && inputs.outliers.empty();
    return rounds ? frozen_storage(weight, out, in, Precision::int8) : plain_storage({weight, weight + out * in});
  }
  const KernelSet& kernels = kernel_sets().front();
  if (kernels.pack == nullptr) return plain_storage({weight, weight + out * in});
  if (precision == Precision::float32) return storage_of(kernels.pack(weight, out, in, precision, arena));
  const int bits = inputs.is_output_layer ? 6 : 4;
  const auto matrix = precision == Precision::int4 && in % 32 == 0
                          ? kernels.pack_codes(rounded_rows(weight, in, bits, inputs.mean_squares), out, in, arena)
                          : kernels.pack(weight, out, in, Precision::int8, arena);
  return storage_of(with_exact_inputs(matrix, weight, out, in, inputs.outliers));
}

std::shared_ptr<Storage> frozen_storage(const float* weight, Index out, Index in, Precision precision) {
  if (detail::Gpu* gpu = gpu_of(detail::active_device)) {
    const std::span all(weight, out * in);
    if (precision != Precision::int8 && !detail::is_exact_in<BFloat16>(all)) return plain_storage(all);
    return std::make_shared<Storage>(gpu->pack(weight, out, in, precision));
  }
  const auto matrix = narrow_rows(weight, out, in, precision);
  return matrix ? storage_of(matrix) : plain_storage({weight, weight + out * in});
}

std::shared_ptr<Storage> large_zeros(std::size_t bytes) {
  if (memory_of(detail::active_device) == nullptr) {
    const auto pages = std::make_shared<Pages>(bytes);
    return std::make_shared<Storage>(pages->as<char>().data(), pages);
  }
  auto zeros = std::make_shared<Storage>(bytes);
  detail::Layout layout;
  layout.push({static_cast<Index>(bytes), 1});
  launch(detail::Fill{
      {zeros->address(), &layout, detail::element_type<std::uint8_t>}, {}, detail::fill_on_host<std::uint8_t>});
  return zeros;
}

}  // namespace heed
