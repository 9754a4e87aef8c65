suites += {'text': files('corpus_test.cpp', 'lines_test.cpp', 'metrics_test.cpp', 'piece_check_test.cpp', 'tokenizer_test.cpp')}
