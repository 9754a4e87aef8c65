suites += {'kernels': files('runtime_test.cpp', 'twins_test.cpp', 'thread_pool_test.cpp')}
