tensor_sources += files('one_stack.cpp', 'summary.cpp', 'transformer.cpp')
cold_sources += files('config.cpp')
