heed_sources += files('architecture.cpp', 'bert.cpp', 'distilbert.cpp', 'generation.cpp', 'gpt2.cpp', 'import.cpp', 'llama.cpp', 'marian.cpp', 'marian_vocabulary.cpp', 't5.cpp', 'weight_names.cpp')
