suites += {'document': files('document_test.cpp', 'segments_test.cpp')}
