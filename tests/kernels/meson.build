suites += {'kernels': files('runtime_test.cpp', 'twins_test.cpp', 'tensor_operations_test.cpp', 'thread_pool_test.cpp')}
