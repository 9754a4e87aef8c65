executable('tensor-timings', 'timings.cpp', dependencies: heed_tensor_dep, build_by_default: false)
foreach name : ['operations', 'ulps']
  executable('tensor-' + name, name + '.cpp', dependencies: heed_dep, build_by_default: false)
endforeach
eigen_dep = dependency('eigen3', required: false, include_type: 'system')
if eigen_dep.found()
  executable('tensor-fixed', 'fixed.cpp', dependencies: [heed_tensor_dep, eigen_dep], build_by_default: false)
endif
