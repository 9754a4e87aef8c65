suites += {
  'data': files(
    'archive_test.cpp',
    'corpus_test.cpp',
    'labelled_test.cpp',
    'lines_test.cpp',
    'records_test.cpp',
    'translation_files_test.cpp',
  ),
}
