// A shared library that is built with hidden visibility, for grad_test.cpp.
#include <heed/autograd/var.hpp>

extern "C" [[gnu::visibility("default")]] bool library_records() {
  const heed::Var leaf(heed::Tensor<float>::full(1));
  return heed::detail::copied(heed::detail::raw(leaf)).tracked();
}
