heed_sources += files(
  'batches.cpp',
  'beam_search.cpp',
  'frontier.cpp',
  'pieces.cpp',
  'sampling.cpp',
  'search_job.cpp',
  'translate.cpp',
  'translator.cpp',
  'translator_state.cpp',
)
