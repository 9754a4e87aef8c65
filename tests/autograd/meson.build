suites += {'autograd': files('fuse_test.cpp', 'gradient_test.cpp', 'grad_test.cpp')}
