project('xtensor-blas', 'cpp', version: '0.23.0')

meson.override_dependency('xtensor-blas', declare_dependency(include_directories: 'include'))
