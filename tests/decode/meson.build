suites += {'decode': files('document_test.cpp', 'search_test.cpp', 'translator_test.cpp')}
