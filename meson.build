project(
  'heed',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: [
    'cpp_std=c++20',
    'buildtype=custom',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'default_library=static',
    'unity=on',
    'unity_size=1000',
  ],
)

cpp = meson.get_compiler('cpp')
standalone = not meson.is_subproject()

declared_version = []
foreach part : ['MAJOR', 'MINOR', 'PATCH']
  foreach line : import('fs').read('include/heed/version.hpp').split('\n')
    if line.startswith('#define HEED_VERSION_' + part)
      declared_version += line.split()[2]
    endif
  endforeach
endforeach
assert('.'.join(declared_version) == meson.project_version(), 'include/heed/version.hpp has another version')

# A wheel holds the whole prefix in its Python package.
wheel = get_option('wheel')
install_dirs = {}
foreach name : ['bindir', 'libdir', 'includedir', 'datadir', 'mandir']
  folder = get_option(name)
  if wheel
    folder = import('python').find_installation(pure: false).get_install_dir() / 'heed' / folder
  endif
  install_dirs += {name: folder}
endforeach

# heed-tensor: the headers. Each library is the system's if there is one, and otherwise comes from subprojects/.
xtensor_dep = dependency('xtensor', version: '>=0.23', include_type: 'system')
# Debian's xtensor-blas has no pkg-config file.
if xtensor_dep.type_name() != 'internal' and cpp.has_header('xtensor-blas/xblas_config.hpp', dependencies: xtensor_dep)
  xtensor_blas_dep = declare_dependency()
else
  xtensor_blas_dep = dependency('xtensor-blas', include_type: 'system')
endif
blas_dep = dependency('openblas', required: false, include_type: 'system')
if not blas_dep.found()
  blas_dep = cpp.find_library('openblas')
endif
heed_tensor_dep = declare_dependency(include_directories: 'include', dependencies: [xtensor_dep, xtensor_blas_dep, blas_dep])

# For users who include xtensor-blas before heed; see include/heed/backend/xtensor_blas.hpp.
exported_args = ['-DHAVE_CBLAS=1']
meson.override_dependency('heed-tensor', declare_dependency(compile_args: exported_args, dependencies: heed_tensor_dep))

# heed: the compiled library and the tool. A parent project may want just the headers, so unless it
# enables them, it is neither asked for their dependencies nor made to fetch any.
tool = get_option('tool')
needed = standalone and tool.auto() ? true : tool
hwy_dep = dependency('libhwy', required: needed, include_type: 'system')
fmt_dep = dependency('fmt', required: needed, include_type: 'system')
json_dep = dependency('nlohmann_json', required: needed, include_type: 'system')
utf8proc_dep = dependency('libutf8proc', required: needed, include_type: 'system')
pcre2_dep = dependency('libpcre2-8', version: '>=10.30', required: needed, include_type: 'system')
sentencepiece_dep = dependency('sentencepiece', required: needed, include_type: 'system')
zlib_dep = dependency('zlib', required: needed, include_type: 'system')
xxhash_dep = dependency('libxxhash', version: '>=0.8', required: needed, include_type: 'system')
cxxopts_dep = dependency('cxxopts', required: needed, include_type: 'system')
with_tool = true
foreach dep : [hwy_dep, fmt_dep, json_dep, utf8proc_dep, pcre2_dep, sentencepiece_dep, zlib_dep, xxhash_dep, cxxopts_dep]
  with_tool = with_tool and dep.found()
endforeach

if with_tool
  curl_dep = dependency('libcurl', required: get_option('curl'), include_type: 'system')
  crypto_dep = dependency('libcrypto', required: get_option('curl'), include_type: 'system')
  mpi_dep = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
  icu_dep = dependency('icu-i18n', required: get_option('icu'), include_type: 'system')
  rsvg_dep = dependency('librsvg-2.0', version: '>=2.46', required: get_option('rsvg'), include_type: 'system')
  graphviz_dep = dependency('libgvc', required: get_option('graphviz'), include_type: 'system')
  graphviz_plugins = graphviz_dep.found() ? graphviz_dep.get_variable('libdir') / 'graphviz' : '/'
  graphviz_deps = [graphviz_dep]
  foreach name : graphviz_dep.found() ? ['core', 'dot_layout'] : []
    graphviz_deps += cpp.find_library('gvplugin_' + name, dirs: graphviz_plugins)
  endforeach
  libarchive_dep = dependency('libarchive', version: '>=3.3.3', required: get_option('libarchive'), include_type: 'system')
  expat_dep = dependency('expat', required: get_option('expat'), include_type: 'system')
  parquet_dep = dependency('parquet', version: '>=21', required: get_option('parquet'), include_type: 'system')
  # What src/data compiles with.
  text_args = (libarchive_dep.found() ? ['-DHEED_WITH_LIBARCHIVE'] : []) + (expat_dep.found() ? ['-DHEED_WITH_EXPAT'] : [])
  library_deps = [
    heed_tensor_dep,
    libarchive_dep,
    expat_dep,
    cpp.find_library('dl', required: false),
    dependency('threads'),
    fmt_dep,
    json_dep,
    utf8proc_dep,
    pcre2_dep,
    sentencepiece_dep,
    zlib_dep,
    xxhash_dep.partial_dependency(compile_args: true, includes: true),
    hwy_dep.partial_dependency(link_args: true, links: true),
  ]
  subdir('src')
  subdir('tools')
  meson.override_dependency('heed', declare_dependency(compile_args: exported_args, dependencies: heed_dep))
  meson.override_find_program('heed', heed_tool)
  if standalone and get_option('tests')
    subdir('tests')
  endif
endif
if standalone
  subdir('tools/install')
endif
summary(
  {
    'Library and tool': with_tool,
    'heed pull': with_tool and curl_dep.found() and crypto_dep.found(),
    'PNG and PDF': with_tool and rsvg_dep.found(),
    'Drawn circuits': with_tool and graphviz_dep.found(),
    'CUDA': with_tool and 'cuda' in cuda_parts,
    'NCCL': with_tool and 'nccl' in cuda_parts,
    'MPI': with_tool and mpi_dep.found(),
    'Archives': with_tool and libarchive_dep.found(),
    'TMX, XLIFF and .xlsx': with_tool and expat_dep.found(),
    'Parquet': with_tool and parquet_dep.found(),
    'Detection of encodings': with_tool and icu_dep.found(),
  },
  bool_yn: true,
)
