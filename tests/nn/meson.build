suites += {'nn': files('attention_test.cpp', 'definition_test.cpp', 'layers_test.cpp', 'lora_test.cpp', 'optim_test.cpp',
                       'second_order_test.cpp', 'training_test.cpp')}
