suites += {'nn': files('attention_test.cpp', 'definition_test.cpp', 'layers_test.cpp', 'lora_test.cpp', 'optim_test.cpp')}
