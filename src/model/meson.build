heed_sources += files('batch.cpp', 'config.cpp', 'positions.cpp', 'transformer.cpp', 'weights.cpp')
