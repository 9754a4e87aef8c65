// Linked into a program with -Wl,--wrap=cblas_sgemm, makes it fail unless it called that function.
#include <cstdio>
#include <cstdlib>

namespace {

struct Witness {
  bool called = false;

  ~Witness() {
    if (called) return;
    std::fputs("cblas_sgemm was never called\n", stderr);
    std::_Exit(1);
  }
} witness;

}  // namespace

extern "C" {
void __real_cblas_sgemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

void __wrap_cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float* a,
                        int a_stride, const float* b, int b_stride, float beta, float* c, int c_stride) {
  witness.called = true;
  __real_cblas_sgemm(order, transpose_a, transpose_b, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride);
}
}
