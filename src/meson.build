private_include = include_directories('.')
heed_sources = []
heed_objects = []
foreach floor : ['support', 'kernels', 'text', 'model', 'store', 'decode', 'train', 'inspect']
  subdir(floor)
endforeach

heed_lib = library(
  'heed',
  heed_sources,
  objects: heed_objects,
  include_directories: private_include,
  dependencies: library_deps,
  build_by_default: standalone,
  install: standalone or get_option('default_library') != 'static',
)
heed_dep = declare_dependency(link_with: heed_lib, dependencies: heed_tensor_dep)
# For the command line, the benchmarks and the tests, which also see the headers under src/.
heed_private_dep = declare_dependency(link_with: heed_lib, include_directories: private_include, dependencies: library_deps)
