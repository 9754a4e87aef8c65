text_sources += files('bleu_words.cpp', 'metrics.cpp')
cold_sources += files('classes.cpp')
