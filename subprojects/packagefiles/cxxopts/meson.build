project('cxxopts', 'cpp', version: '3.1.1')

meson.override_dependency('cxxopts', declare_dependency(include_directories: 'include'))
