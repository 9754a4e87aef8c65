suites += {'metrics': files('metrics_test.cpp')}
