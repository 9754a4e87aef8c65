heed_sources += files()
heed_sources += files('markup.cpp')
