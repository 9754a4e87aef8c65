project('highway', 'cpp', version: '1.0.3', default_options: ['cpp_std=c++17', 'warning_level=0', 'werror=false'])

sources = ['hwy/aligned_allocator.cc', 'hwy/per_target.cc', 'hwy/print.cc', 'hwy/targets.cc']
lib = static_library('hwy', sources, include_directories: '.', override_options: 'unity=off', build_by_default: false)
meson.override_dependency('libhwy', declare_dependency(link_with: lib, include_directories: '.'))
