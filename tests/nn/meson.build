suites += {'nn': files('attention_test.cpp', 'layers_test.cpp')}
