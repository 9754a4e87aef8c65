suites += {'model': files('families_test.cpp', 'learner_test.cpp', 'packing_test.cpp', 'transformer_test.cpp')}
