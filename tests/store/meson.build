suites += {'store': files('added_token_test.cpp', 'files_test.cpp', 'folder_test.cpp', 'one_stack_test.cpp', 'published_config_test.cpp', 'pretrained_test.cpp', 'tensor_file_test.cpp')}
