#include "device/checked/checked.hpp"

#include <array>
#include <forward_list>
#include <limits>

#include "device/checked/queue.hpp"
#include "device/cpu/kernel_state.hpp"
#include "device/cpu/machine.hpp"

namespace heed::detail {
namespace {

/// Checks that a job's operands lie on the device, and gives the job its own copies of what the caller has lent it.
class Operands {
 public:
  void operator()(auto&... operands) { (take(operands), ...); }

 private:
  static void take(const void* address) { CheckedQueue::instance().expect_own(address); }
  void take(const Layout*& layout) { layout = &layouts_.emplace_front(*layout); }
  void take(ArrayRef& array) {
    if (array.type.bytes > sizeof(double)) throw_no_kernel("long double");
    (*this)(array.base, array.layout);
  }
  template <class T>
  void take(const HeadRows<T>& rows) {
    take(rows.data);
  }
  void take(const ClipGradients<float>::Gradient& gradient) { take(gradient.values); }
  void take(const AdamStep<float>::Parameter& p) { (*this)(p.values, p.gradient, p.first_moment, p.second_moment); }
  template <class T>
  void take(std::span<const T>& list) {
    const auto copy = std::make_shared<std::vector<T>>(list.begin(), list.end());
    for (const T& item : *copy) take(item);
    list = *copy;
    list_ = copy;
  }

  std::forward_list<Layout> layouts_;
  std::shared_ptr<const void> list_;
};

// The operands of each job.
// clang-format off
void list(Fill& j, Operands& take) { take(j.y); }
void list(Copy& j, Operands& take) { take(j.y, j.x); }
void list(FindExtreme& j, Operands& take) { take(j.x, j.positions); }
void list(CumulativeSum& j, Operands& take) { take(j.y, j.x); }
void list(Sort& j, Operands& take) { take(j.positions, j.x); }
void list(Lookup& j, Operands& take) { take(j.picked, j.table, j.positions); }
void list(Softmax<float>& j, Operands& take) { take(j.x, j.y); }
void list(SoftmaxBackward<float>& j, Operands& take) { take(j.dy, j.y, j.dx); }
void list(Categorical<float>& j, Operands& take) { take(j.weights, j.positions); }
void list(Gemm<float>& j, Operands& take) { take(j.a.data, j.b.data, j.c, j.bias); }
void list(BatchedGemm<float>& j, Operands& take) { list(j.each, take); take(j.a, j.b, j.c); }
void list(PackedGemm& j, Operands& take) { list(j.product, take); }
void list(Unpack& j, Operands& take) { take(j.positions, j.y); }
void list(SumRows<float>& j, Operands& take) { take(j.x, j.sums); }
void list(Norm<float>& j, Operands& take) { take(j.x, j.gain, j.bias, j.y, j.moments); }
void list(NormBackward<float>& j, Operands& take) { take(j.x, j.gain, j.moments, j.dy, j.dx, j.d_gain, j.d_bias); }
void list(Activate<float>& j, Operands& take) { take(j.x, j.y, j.dy, j.base, j.slopes, j.gate, j.ungated); }
void list(Dropout<float>& j, Operands& take) { take(j.x, j.base, j.y, j.draw.seeds, j.offsets); }
void list(Attention<float>& j, Operands& take) {
  take(j.q, j.k, j.v, j.out, j.visible, j.bias, j.rows, j.weights, j.documents, j.dropout.seeds, j.query_offsets, j.key_offsets);
}
void list(AttentionBackward<float>& j, Operands& take) { list(j.forward, take); take(j.d_out, j.dq, j.dk, j.dv, j.d_bias); }
void list(Rotate<float>& j, Operands& take) { take(j.x, j.y, j.cosines, j.sines); }
void list(CrossEntropy<float>& j, Operands& take) { take(j.x, j.weight, j.bias, j.targets, j.dx, j.d_weight, j.d_bias, j.loss); }
void list(ScanLogits<float>& j, Operands& take) { take(j.x, j.weight, j.bias, j.best, j.best_class, j.targets, j.of_targets, j.all); }
void list(Sample<float>& j, Operands& take) { take(j.scores, j.uniform, j.chosen, j.chosen_score); }
void list(MergeGradients& j, Operands& take) { take(j.total, j.others); }
void list(ClipGradients<float>& j, Operands& take) { take(j.gradients, j.norm); }
void list(AdamStep<float>& j, Operands& take) { take(j.parameters, j.rate, j.step); }
// clang-format on

void list(Map& job, Operands& take) {
  if (job.opcode == no_opcode) throw_no_kernel("a function of your own");
  take(job.y);
  for (ArrayRef& input : std::span(job.x, job.inputs)) take(input);
}

void list(Reduce& job, Operands& take) {
  if (job.opcode == no_opcode) throw_no_kernel("a reduction of your own");
  take(job.y, job.x);
}

struct CheckedDevice : Device {
  KernelState cpu;
};

template <class Job>
void enqueue(const Job& given) {
  struct Queued {
    Job job;
    Operands operands{};
  };
  const auto queued = std::make_shared<Queued>(Queued{given});
  list(queued->job, queued->operands);
  CheckedQueue::instance().launch([queued, cpu = static_cast<const CheckedDevice*>(active_device)->cpu] {
    const KernelStateScope scope(cpu);
    static_cast<const Slot<Job>*>(cpu.device)->kernel(queued->job);
  });
}

template <class... Jobs>
void fill_every_slot(Slots<Jobs...>& slots) {
  (slots.set(enqueue<Jobs>), ...);
}

CheckedDevice make_checked(MatmulPrecision precision) {
  CheckedDevice device;
  fill_every_slot(device);
  device.name = "checked";
  device.memory = &CheckedQueue::instance();
  device.pass_tokens = std::numeric_limits<std::int32_t>::max();
  device.cpu = KernelState::of(cpu_device(precision));
  return device;
}

}  // namespace
}  // namespace heed::detail

const heed::detail::Device& heed::checked_device(MatmulPrecision precision) {
  using enum MatmulPrecision;
  static const std::array devices{detail::make_checked(float32), detail::make_checked(bfloat16),
                                  detail::make_checked(int16)};
  return devices.at(static_cast<std::size_t>(resolved(precision)));
}
