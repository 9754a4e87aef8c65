suites += {'decode': files('search_test.cpp', 'translator_test.cpp')}
