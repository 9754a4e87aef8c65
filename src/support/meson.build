text_sources += files(
  'files.cpp',
  'interrupts.cpp',
  'json.cpp',
  'markup.cpp',
  'module.cpp',
  'option_values.cpp',
  'printable.cpp',
  'progress.cpp',
  'suggest.cpp',
  'system.cpp',
  'utf8.cpp',
  'words.cpp',
)
