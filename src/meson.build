private_include = include_directories('.')
heed_objects = []
cold_objects = []
module_dir = get_option('libdir') / 'heed'
module_args = [
  '-DHEED_MODULE_DIR="@0@"'.format(get_option('prefix') / module_dir),
  '-DHEED_TOOL_DIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
]
part_args = {'support': module_args, 'parallel': module_args, 'data': text_args}
# The libraries that would slow every start are linked by modules, which support/module.hpp loads on demand.
module_parts = {
  'archive': [files('data/archive_module.cpp'), [libarchive_dep, fmt_dep]],
  'charset': [files('data/charset_module.cpp'), [icu_dep]],
  'figures': [files('render/figures_module.cpp'), [rsvg_dep]],
  'hub': [files('store/hub/hub_module.cpp'), [curl_dep, crypto_dep, fmt_dep]],
  'mpi': [files('parallel/mpi.cpp'), [mpi_dep]],
}
part_sources = {}
# g++ takes the files of a unity build for headers, where private types would be a fault.
unity_args = get_option('unity') == 'off' ? [] : cpp.get_supported_arguments('-Wno-subobject-linkage')
# Under the sanitizers, the kernels' vectors must still live in registers, or a product is 30 times slower again. These
# checks would keep them in memory. Loads and stores of the operands are checked all the same.
sanitized_kernel_args = get_option('b_sanitize') == 'none' ? [] : cpp.get_supported_arguments(
  '-O2',
  '-fno-sanitize-address-use-after-scope',
  '-fno-sanitize=null,alignment,pointer-overflow,object-size,vptr',
)
# Each folder is a target, so that a unity build joins the files of one folder and no others. The
# kernels and the model stay apart: their speed must not depend on what else the inliner sees.
parts = [
  'support',
  'device/cpu',
  'device',
  'parallel',
  'data',
  'tokenize',
  'metrics',
  'model',
  'store/arch',
  'store',
  'inference',
  'document',
  'train',
  'train/tasks',
  'analysis',
  'render',
]
foreach part : parts
  heed_sources = []
  # Code whose speed does not matter, such as that which reads settings. It compiles in half the time at -O1.
  cold_sources = []
  subdir(part)
  part_sources += {part: heed_sources + cold_sources}
  if heed_sources.length() > 0
    heed_objects += static_library(
      part.underscorify(),
      heed_sources,
      cpp_args: unity_args + part_args.get(part, []),
      include_directories: private_include,
      dependencies: library_deps,
      override_options: part in ['device/cpu', 'model'] ? ['unity=off'] : [],
      build_by_default: false,
    ).extract_all_objects(recursive: false)
  endif
  if cold_sources.length() > 0
    cold_objects += static_library(
      part.underscorify() + '_cold',
      cold_sources,
      cpp_args: unity_args + part_args.get(part, []),
      include_directories: private_include,
      dependencies: library_deps,
      override_options: get_option('optimization') in ['2', '3'] ? ['optimization=1'] : [],
      build_by_default: false,
    ).extract_all_objects(recursive: false)
  endif
endforeach

# This is an object of its own, so that the tool can leave it out.
heed_objects += static_library(
  'archive_module',
  module_parts['archive'][0],
  cpp_args: text_args,
  include_directories: private_include,
  dependencies: library_deps,
  override_options: ['unity=off'],
  build_by_default: false,
).extract_all_objects(recursive: false)

heed_lib = library(
  'heed',
  # Of the copies of a template, the linker keeps the first.
  objects: heed_objects + cold_objects,
  link_language: 'cpp',
  dependencies: library_deps,
  build_by_default: standalone,
  install: standalone or get_option('default_library') != 'static',
)
heed_dep = declare_dependency(link_with: heed_lib, dependencies: heed_tensor_dep)
# For the command line, the benchmarks and the tests, which also see the headers under src/.
heed_private_dep = declare_dependency(link_with: heed_lib, include_directories: private_include, dependencies: library_deps)
