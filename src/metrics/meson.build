heed_sources += files(
  'bleu_words.cpp',
  'metrics.cpp',
)
