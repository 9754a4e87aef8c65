heed_sources += files('data_parallel.cpp', 'process_group.cpp')
mpi_module_sources = files('mpi.cpp')
