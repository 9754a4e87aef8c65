suites += {'model': files('engine_test.cpp', 'families_test.cpp', 'learner_test.cpp', 'packing_test.cpp', 'transformer_test.cpp')}
