heed_sources += files(
  'batches.cpp',
  'beam_search.cpp',
  'engine.cpp',
  'frontier.cpp',
  'loaded_model.cpp',
  'prepared_weights.cpp',
  'sampling.cpp',
  'score_and_attend.cpp',
  'search_job.cpp',
  'segments.cpp',
  'translate_lines.cpp',
)
