heed_sources += files(
  'batches.cpp',
  'beam_search.cpp',
  'engine.cpp',
  'frontier.cpp',
  'prepared_weights.cpp',
  'sampling.cpp',
  'search_job.cpp',
  'segments.cpp',
  'translate.cpp',
  'translator.cpp',
  'translator_state.cpp',
)
