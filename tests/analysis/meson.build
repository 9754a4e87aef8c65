suites += {'analysis': files('analysis_test.cpp', 'synthetic_maps.cpp')}
