suites += {'autograd': files('fuse_test.cpp', 'gradient_test.cpp', 'grad_test.cpp')}
hidden_library = shared_library(
  'hidden',
  'hidden_library.cpp',
  dependencies: heed_tensor_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: test_options,
  build_by_default: false,
)
