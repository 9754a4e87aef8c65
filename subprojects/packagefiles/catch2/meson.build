project('catch2', 'cpp', version: '2.13.10')

meson.override_dependency('catch2', declare_dependency(include_directories: 'single_include'))
