heed_sources += files('config.cpp', 'summary.cpp', 'transformer.cpp')
