suites += {
  'text': files(
    'archive_test.cpp',
    'chat_template_test.cpp',
    'corpus_test.cpp',
    'lines_test.cpp',
    'metrics_test.cpp',
    'piece_check_test.cpp',
    'pipeline_test.cpp',
    'public_tokenizer_test.cpp',
    'tokenizer_test.cpp',
    'translation_files_test.cpp',
  ),
}
