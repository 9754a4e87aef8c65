heed_sources += files(
  'control_groups.cpp',
  'files.cpp',
  'interrupts.cpp',
  'json_limits.cpp',
  'markup.cpp',
  'printable.cpp',
  'progress.cpp',
  'utf8.cpp',
)
