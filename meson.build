project(
  'heed',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'buildtype=custom', 'optimization=2', 'debug=false', 'warning_level=2', 'default_library=static'],
)

cpp = meson.get_compiler('cpp')

# heed-tensor: the headers.
xtensor_dep = dependency('xtensor', include_type: 'system')
blas_dep = dependency('openblas', include_type: 'system')
heed_tensor_dep = declare_dependency(include_directories: 'include', dependencies: [xtensor_dep, blas_dep])

# heed: the compiled library.
hwy_dep = dependency('libhwy', include_type: 'system')
curl_dep = dependency('libcurl', required: get_option('curl'), include_type: 'system')
cxxopts_dep = dependency('cxxopts', include_type: 'system')
library_deps = [
  heed_tensor_dep,
  curl_dep,
  dependency('threads'),
  dependency('fmt', include_type: 'system'),
  dependency('nlohmann_json', include_type: 'system'),
  dependency('libutf8proc', include_type: 'system'),
  dependency('sentencepiece', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]
subdir('src')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
