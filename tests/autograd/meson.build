suites += {'autograd': files('gradient_test.cpp')}
