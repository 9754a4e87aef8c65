suites += {'store': files('files_test.cpp', 'folder_test.cpp', 'one_stack_test.cpp', 'pretrained_test.cpp', 'tensor_file_test.cpp')}
