suites += {'kernels': files('twins_test.cpp', 'worker_pool_test.cpp')}
