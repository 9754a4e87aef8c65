suites += {'support': files('files_test.cpp', 'printable_test.cpp', 'progress_test.cpp')}
