suites += {'decode': files('document_test.cpp', 'published_settings_test.cpp', 'search_test.cpp', 'translator_test.cpp')}
