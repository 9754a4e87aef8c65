tensor_sources += files('data_parallel.cpp', 'process_group.cpp')
