heed_sources += files('worker_pool.cpp')
