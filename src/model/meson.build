heed_sources += files('config.cpp')
