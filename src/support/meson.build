heed_sources += files(
  'control_groups.cpp',
  'files.cpp',
  'interrupts.cpp',
  'json_limits.cpp',
  'markup.cpp',
  'option_values.cpp',
  'printable.cpp',
  'progress.cpp',
  'suggest.cpp',
  'utf8.cpp',
)
