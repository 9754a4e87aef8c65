heed_sources += files('files.cpp', 'json_limits.cpp', 'markup.cpp', 'printable.cpp', 'progress.cpp', 'utf8.cpp')
