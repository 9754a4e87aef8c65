tensor_sources += files('checked/checked.cpp', 'checked/queue.cpp', 'devices.cpp', 'gpus.cpp', 'runtime.cpp')
