heed_sources += files('architecture.cpp', 'generation.cpp', 'import.cpp', 'marian.cpp', 'marian_vocabulary.cpp', 't5.cpp', 'weight_names.cpp')
