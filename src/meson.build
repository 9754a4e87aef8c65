private_include = include_directories('.')
kernel_objects = []
module_dir = get_option('libdir') / 'heed'
module_args = [
  '-DHEED_MODULE_DIR="@0@"'.format(get_option('prefix') / module_dir),
  '-DHEED_TOOL_DIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
]
# The libraries that would slow every start are linked by modules, which support/module.hpp loads on demand.
module_parts = {
  'archive': [files('data/archive_module.cpp'), [libarchive_dep, fmt_dep]],
  'charset': [files('data/charset_module.cpp'), [icu_dep]],
  'figures': [files('render/svg/figures_module.cpp'), [rsvg_dep]],
  'graph': [files('render/svg/graph_module.cpp'), graphviz_deps],
  'hub': [files('store/hub/hub_module.cpp'), [curl_dep, crypto_dep, fmt_dep]],
  'mpi': [files('parallel/mpi.cpp'), [mpi_dep]],
  'parquet': [files('data/parquet_module.cpp'), [parquet_dep, json_dep]],
}
# g++ takes the files of a unity build for headers, where private types would be a fault.
unity_args = get_option('unity') == 'off' ? [] : cpp.get_supported_arguments('-Wno-subobject-linkage')
# Under the sanitizers, the kernels' vectors must still live in registers, or a product is 30 times slower again. These
# checks would keep them in memory. Loads and stores of the operands are checked all the same.
sanitized_kernel_args = get_option('b_sanitize') == 'none' ? [] : cpp.get_supported_arguments(
  '-O2',
  '-fno-sanitize-address-use-after-scope',
  '-fno-sanitize=null,alignment,pointer-overflow,object-size,vptr',
)
# Much of a file's compile time goes into templates that other files need too. So each folder adds its files to these
# lists, and a unity build makes one translation unit of each list.
tensor_sources = []  # those that compute with tensors
text_sources = []  # those that loop over bytes or tokens
cold_sources = []  # those whose speed does not matter, which compile quickly at -Og
foreach folder : [
  'support',
  'device/cpu',
  'device',
  'parallel',
  'data',
  'tokenize',
  'metrics',
  'store/arch',
  'store',
  'inference',
  'document',
  'train',
  'train/tasks',
  'analysis',
  'render',
  'model',  # last, since it instantiates the templates that others declare extern
]
  subdir(folder)
endforeach
cuda_parts = {}
subdir('device/cuda')
cold_options = get_option('optimization') in ['2', '3'] ? ['optimization=g'] : []
part_objects = {}
foreach name, sources : {'tensors': tensor_sources, 'text': text_sources, 'cold': cold_sources}
  part = static_library(
    name,
    sources,
    cpp_args: unity_args + module_args + text_args,
    include_directories: private_include,
    dependencies: library_deps,
    override_options: name == 'cold' ? cold_options : [],
    build_by_default: false,
  )
  part_objects += {name: part.extract_all_objects(recursive: false)}
endforeach
# After the large units, since ninja starts with what is defined first.
subdir('device/cpu/simd')

# This is an object of its own, so that the tool can leave it out.
archive_object = static_library(
  'archive_module',
  module_parts['archive'][0],
  cpp_args: text_args,
  include_directories: private_include,
  dependencies: library_deps,
  override_options: ['unity=off'],
  build_by_default: false,
).extract_all_objects(recursive: false)

# Of the copies of a template, the linker keeps the first, so the cold ones come last.
library_objects = [kernel_objects, part_objects['tensors'], part_objects['text'], archive_object, part_objects['cold']]
heed_lib = library(
  'heed',
  objects: library_objects,
  link_language: 'cpp',
  dependencies: library_deps,
  build_by_default: standalone,
  install: not wheel and (standalone or get_option('default_library') != 'static'),
)
installed_lib = heed_lib
# A shared library finds its own dependencies, which a repaired wheel carries under other names.
if wheel
  installed_lib = shared_library(
    'heed',
    objects: library_objects,
    link_language: 'cpp',
    dependencies: library_deps,
    install: true,
    install_dir: install_dirs['libdir'],
  )
endif
heed_dep = declare_dependency(link_with: heed_lib, dependencies: heed_tensor_dep)
# For the command line, the benchmarks and the tests, which also see the headers under src/.
heed_private_dep = declare_dependency(link_with: heed_lib, include_directories: private_include, dependencies: library_deps)
