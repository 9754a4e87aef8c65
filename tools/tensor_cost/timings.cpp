// The C++ side of compare.py: prints "kind, case, heed, peer" with tabs between, times in seconds.
#include <cblas.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include <heed/tensor.hpp>

#if __has_include(<xtensor/core/xnoalias.hpp>)
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#else
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xnoalias.hpp>
#endif

namespace {
std::size_t allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace {

using namespace heed;
using A = Axis<"a">;
using B = Axis<"b">;
using C = Axis<"c">;
using D = Axis<"d">;

void keep(const void* result) { asm volatile("" : : "r"(result) : "memory"); }

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The best time of each. They take turns of `calls` calls, so that both meet the same conditions.
void race(const char* kind, const char* name, int turns, int calls, const std::function<void()>& ours,
          const std::function<void()>& theirs) {
  double best[2]{1e9, 1e9};
  for (int turn = 0; turn < 2 * turns; ++turn) {
    for (int call = 0; call < calls; ++call)
      best[turn % 2] = std::min(best[turn % 2], seconds(turn % 2 ? theirs : ours));
  }
  std::printf("%s\t%s\t%g\t%g\n", kind, name, best[0], best[1]);
}

void expect_equal(const float* ours, const float* theirs, Index count) {
  const auto close = [](float a, float b) { return std::abs(a - b) <= 1e-5F * std::abs(b); };
  if (!std::equal(ours, ours + count, theirs, close)) throw Error("heed and its peer disagree");
}

void time_view() {
  const auto x = Generator(0).uniform(A{32}, B{128}, C{512});
  const int calls = 100'000;
  std::size_t taken = 0;
  const double elapsed = seconds([&] {
    release_unused_memory();
    const auto count = [] { return allocations + detail::BufferPool::local().fresh_blocks(); };
    const std::size_t before = count();
    for (int i = 0; i < calls; ++i) {
      const auto y = rearrange<"a b (heads d) -> a heads b d">(x, Axis<"heads">{8});
      keep(&y);
    }
    taken = count() - before;
  });
  std::printf("view\t%zu\t%g\t0\n", taken, elapsed / calls);
}

/// `Pattern` permutes four axes by `order`, and merges them, so that it has to copy.
template <Name Pattern>
void time_copy(const char* name, std::array<int, 4> sizes, std::array<std::size_t, 4> order) {
  const auto x = Generator(0).uniform(A{sizes[0]}, B{sizes[1]}, C{sizes[2]}, D{sizes[3]});
  const xt::xtensor<float, 4> from = x.xt();
  xt::xtensor<float, 4> to = xt::transpose(from, order);
  expect_equal(rearrange<Pattern>(x).to_vector().data(), to.data(), x.size());
  const auto ours = [&] {
    const auto y = rearrange<Pattern>(x);
    keep(&y);
  };
  // One long turn each, as PyTorch gets in compare.py, so that the cache holds what it can.
  race("copy", name, 1, 16, ours, [&] {
    xt::noalias(to) = xt::transpose(from, order);
    keep(to.data());
  });
}

void time_product(const char* name, int batch, int m, int n, int k) {
  const auto x = Generator(0).uniform(A{batch}, B{m}, C{k});
  const auto y = Generator(1).uniform(A{batch}, D{n}, C{k});
  const std::vector<float> left = x.to_vector(), right = y.to_vector();
  std::vector<float> product(std::size_t{1} * batch * m * n);
  const auto ours = [&] { return einsum<"a b c, a d c -> a b d">(x, y); };
  const auto theirs = [&] {
    for (Index i = 0; i < batch; ++i) {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, &left[i * m * k], k, &right[i * n * k], k, 0,
                  &product[i * m * n], n);
    }
  };
  race("product", name, 6, 1, ours, theirs);
  expect_equal(ours().to_vector().data(), product.data(), static_cast<Index>(product.size()));
}

}  // namespace

int main() {
  time_view();
  time_copy<"a b c d -> (a c b d)">("32 128 8 64 > 0 2 1 3", {32, 128, 8, 64}, {0, 2, 1, 3});
  time_copy<"a b c d -> (a b d c)">("32 8 128 64 > 0 1 3 2", {32, 8, 128, 64}, {0, 1, 3, 2});
  time_copy<"a b c d -> (a b d c)">("1 1 1024 1024 > 0 1 3 2", {1, 1, 1024, 1024}, {0, 1, 3, 2});
  time_copy<"a b c d -> (a b d c)">("1 1 1000 1001 > 0 1 3 2", {1, 1, 1000, 1001}, {0, 1, 3, 2});
  time_copy<"a b c d -> (a c d b)">("8 64 56 56 > 0 2 3 1", {8, 64, 56, 56}, {0, 2, 3, 1});
  time_copy<"a b c d -> (a d b c)">("8 224 224 3 > 0 3 1 2", {8, 224, 224, 3}, {0, 3, 1, 2});
  time_copy<"a b c d -> (a c d b)">("8 3 224 224 > 0 2 3 1", {8, 3, 224, 224}, {0, 2, 3, 1});
  time_copy<"a b c d -> (a c b d)">("8 224 224 3 > 0 2 1 3", {8, 224, 224, 3}, {0, 2, 1, 3});
  time_product("1024 x 1024 x 1024", 1, 1024, 1024, 1024);
  time_product("2048 x 512 x 512", 1, 2048, 512, 512);
  time_product("64 of 128 x 128 x 64", 64, 128, 128, 64);
}
