executable('tensor-timings', 'timings.cpp', dependencies: heed_tensor_dep, build_by_default: false)
