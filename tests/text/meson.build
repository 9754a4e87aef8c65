suites += {
  'text': files(
    'archive_test.cpp',
    'corpus_test.cpp',
    'lines_test.cpp',
    'translation_files_test.cpp',
  ),
}
