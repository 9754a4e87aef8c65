tensor_sources += files('one_stack.cpp', 'packed_rows.cpp', 'summary.cpp', 'transformer.cpp')
cold_sources += files('config.cpp')
