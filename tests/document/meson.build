suites += {'document': files('document_test.cpp', 'numbers_test.cpp', 'purpose_test.cpp', 'segments_test.cpp')}
