heed_sources += files()
heed_sources += files('markup.cpp')
heed_sources += files('progress.cpp')
heed_sources += files('files.cpp')
