suites += {'autograd': files('gradient_test.cpp', 'grad_test.cpp')}
