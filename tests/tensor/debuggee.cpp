// What debugger.py has gdb print. Each comment is the text that it must show.
#include <heed/autograd.hpp>

using namespace heed;
using namespace heed::axes;

[[gnu::noinline]] void stop() { asm(""); }

int main() {
  // Tensor<float, batch=2, seq=3> [[1, 2, 3], [4, 5, 9.5]]
  const auto x = Tensor<float, Batch, Seq>::from({1, 2, 3, 4, 5, 9.5}, Batch{2}, Seq{3});
  // Tensor<float, seq=2, 1, batch=2> [[[2, 5]], [[3, 9.5]]]
  const auto turned = rearrange<"batch seq -> seq 1 batch">(slice<Seq>(x, 1, 3));
  // Tensor<bool, (batch=2 seq=3)> [false, false, true, true, true, true]
  const auto merged = rearrange<"batch seq -> (batch seq)">(x > 2);
  // Var<float> 24.5
  const auto total = sum(Var(x));
  // Tensor<long, key=1000> [0, 1, 2, ..., 997, 998, 999]
  const auto& many = arange(Key{1000});
  // Tensor<float, seq=0> []
  const Tensor<float, Seq> none;
  stop();
}
