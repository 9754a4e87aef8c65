// The C++ side of operations.py. For each line "FOLDER RUNTIME CALLS NAME" on stdin, it times the operation on the
// folder's inputs, saves the result there, and prints the least seconds that a call took.
#include <ctime>
#include <functional>
#include <iostream>
#include <optional>

#include <heed/autograd.hpp>
#include <heed/npy.hpp>
#include <heed/runtime.hpp>

namespace {

using namespace heed;
using A = Axis<"a">;
using B = Axis<"b">;
using C = Axis<"c">;
using Matrix = Tensor<float, A, B>;

struct Inputs {
  Matrix x, y, across;  ///< y is positive; `across` lies the other way in memory
  Tensor<float, B> bias;
  Tensor<bool, A, B> mask;
  Tensor<Index, A, B> positions;
  Tensor<Index, C> rows;

  explicit Inputs(const std::filesystem::path& folder)
      : x(load_npy<float, A, B>(folder / "x.npy")),
        y(load_npy<float, A, B>(folder / "y.npy")),
        across(transposed(y)),
        bias(load_npy<float, B>(folder / "bias.npy")),
        positions(load_npy<Index, A, B>(folder / "positions.npy")),
        rows(load_npy<Index, C>(folder / "rows.npy")) {
    if (folder.string().ends_with("transposed")) {
      x = transposed(x);
      std::swap(y, across);
    }
    mask = x > 0;
  }

  static Matrix transposed(const Matrix& m) { return rearrange<"b a -> a b">(rearrange<"a b -> b a">(m).clone()); }
};

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// The forward and backward pass of `function`. Like PyTorch's `.grad`, the result is not a copy.
template <class Function>
Matrix gradient(const Inputs& in, const Function& function) {
  const Var leaf(in.x);
  function(leaf).backward(in.y);
  return {detail::Trusted(), detail::raw(leaf).sink().zeroed()};
}

double time_operation(const Inputs& in, const std::string& wanted, int calls, const std::filesystem::path& result) {
  double best = HUGE_VAL;
  const auto offer = [&](std::string_view name, const auto& operation) {
    if (name != wanted) return;
    if (calls == 0) save_npy(result, cast<float>(operation()));
    for (int turn = 0; turn < 4; ++turn) {
      const double start = thread_seconds();
      for (int call = 0; call < calls; ++call) {
        const auto y = operation();
        asm volatile("" : : "r"(&y) : "memory");
      }
      best = std::min(best, (thread_seconds() - start) / std::max(calls, 1));
    }
  };
  const Matrix &x = in.x, &y = in.y;
  offer("x + y", [&] { return x + y; });
  offer("x * 3", [&] { return x * 3; });
  offer("x + bias", [&] { return x + in.bias; });
  offer("x + y of the other order", [&] { return x + in.across; });
  offer("x > y", [&] { return x > y; });
  offer("where", [&] { return where(in.mask, x, y); });
  offer("relu", [&] { return relu(x); });
  offer("exp", [&] { return exp(x); });
  offer("log", [&] { return log(y); });
  offer("tanh", [&] { return tanh(x); });
  offer("sigmoid", [&] { return sigmoid(x); });
  offer("sin", [&] { return sin(x); });
  offer("pow", [&] { return pow(y, x); });
  offer("sum of all", [&] { return sum(y); });
  offer("sum, last axis", [&] { return sum<B>(y); });
  offer("sum, first axis", [&] { return sum<A>(y); });
  offer("max, last axis", [&] { return max<B>(x); });
  offer("argmax, last axis", [&] { return argmax<B>(x); });
  offer("softmax, last axis", [&] { return softmax<B>(x); });
  offer("softmax, first axis", [&] { return softmax<A>(x); });
  offer("log_softmax, last axis", [&] { return log_softmax<B>(x); });
  offer("gather", [&] { return gather<B>(x, in.positions); });
  offer("select", [&] { return select<A>(x, in.rows); });
  offer("row-major copy of the other order", [&] { return in.across.clone(); });
  offer("tanh and its gradient", [&] { return gradient(in, [](const auto& v) { return tanh(v); }); });
  offer("softmax and its gradient", [&] { return gradient(in, [](const auto& v) { return softmax<B>(v); }); });
  const auto chain = [](const auto& a, const auto& b) { return relu(a * 2 + b); };
  offer("fused relu(x * 2 + y)", [&] { return fuse(chain, x, y); });
  offer("that and its gradient", [&] { return gradient(in, [&](const auto& v) { return fuse(chain, v, y); }); });
  return best;
}

}  // namespace

int main() {
  std::map<std::string, Inputs> inputs;
  std::string folder, name;
  bool tuned = false;
  int calls = 0;
  while (std::getline(std::cin >> folder >> tuned >> calls >> std::ws, name)) {
    std::optional<Runtime> runtime;
    if (tuned) runtime.emplace(RuntimeOptions{.threads = 1});
    const Inputs& in = inputs.try_emplace(folder, folder).first->second;
    std::cout << time_operation(in, name, calls, folder + "/result.npy") << std::endl;
  }
}
