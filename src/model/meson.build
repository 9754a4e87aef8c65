heed_sources += files('config.cpp', 'one_stack.cpp', 'summary.cpp', 'transformer.cpp')
