suites += {'kernels': files('twins_test.cpp', 'thread_pool_test.cpp')}
