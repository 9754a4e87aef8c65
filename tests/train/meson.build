suites += {'train': files('data_test.cpp', 'encoder_test.cpp', 'language_test.cpp', 'memory_test.cpp', 'recipe_test.cpp', 'settings_test.cpp', 'streaming_test.cpp', 'token_file_test.cpp')}
