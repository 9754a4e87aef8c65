project('xtensor', 'cpp', version: '0.27.1')

xtl = dependency('xtl', version: '>=0.8', include_type: 'system')
meson.override_dependency('xtensor', declare_dependency(include_directories: 'include', dependencies: xtl))
