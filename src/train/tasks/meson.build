tensor_sources += files('language/objective.cpp', 'translation/new_characters.cpp', 'translation/objective.cpp')
text_sources += files(
  'language/conversations.cpp',
  'language/held_out.cpp',
  'language/spool.cpp',
  'language/text_corpus.cpp',
  'language/windows.cpp',
  'translation/corpus/batches.cpp',
  'translation/corpus/line_encoder.cpp',
  'translation/corpus/misalignment.cpp',
  'translation/corpus/pair_source.cpp',
  'translation/corpus/token_file.cpp',
  'translation/corpus/tokenize.cpp',
  'translation/corpus/training_text.cpp',
  'translation/micro_batches.cpp',
)
cold_sources += files(
  'language/settings.cpp',
  'language/task.cpp',
  'translation/corpus/demo.cpp',
  'translation/corpus/token_cache.cpp',
  'translation/preparation.cpp',
  'translation/settings.cpp',
  'translation/task.cpp',
)
