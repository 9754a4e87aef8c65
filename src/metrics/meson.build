text_sources += files(
  'bleu_words.cpp',
  'metrics.cpp',
)
