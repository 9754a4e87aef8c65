suites += {'document': files('document_test.cpp', 'purpose_test.cpp', 'segments_test.cpp')}
