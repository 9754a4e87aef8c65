executable('tensor-timings', 'timings.cpp', dependencies: heed_tensor_dep, build_by_default: false)
foreach name : ['operations', 'ulps']
  executable('tensor-' + name, name + '.cpp', dependencies: heed_dep, build_by_default: false)
endforeach
