project('fmt', 'cpp', version: '9.1.0', default_options: ['cpp_std=c++17', 'warning_level=0', 'werror=false'])

lib = static_library('fmt', 'src/format.cc', 'src/os.cc', include_directories: 'include', override_options: 'unity=off', build_by_default: false)
meson.override_dependency('fmt', declare_dependency(link_with: lib, include_directories: 'include'))
