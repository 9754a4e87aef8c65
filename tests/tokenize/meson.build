suites += {
  'tokenize': files(
    'chat_template_test.cpp',
    'conversation_test.cpp',
    'piece_check_test.cpp',
    'pipeline_test.cpp',
    'public_tokenizer_test.cpp',
    'tokenizer_test.cpp',
  ),
}
