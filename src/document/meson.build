heed_sources += files(
  'characters.cpp',
  'literals.cpp',
  'masking.cpp',
  'paragraph.cpp',
  'projection.cpp',
  'sentences.cpp',
  'soft_alignment.cpp',
  'spans.cpp',
  'translate_document.cpp',
  'warnings.cpp',
)
