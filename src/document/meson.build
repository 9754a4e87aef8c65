heed_sources += files(
  'characters.cpp',
  'literals.cpp',
  'masking.cpp',
  'paragraph.cpp',
  'projection.cpp',
  'segments.cpp',
  'sentences.cpp',
  'source_words.cpp',
  'spans.cpp',
  'translate_document.cpp',
  'translate_lines.cpp',
  'warnings.cpp',
)
