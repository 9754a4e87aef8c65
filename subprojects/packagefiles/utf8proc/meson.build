project('utf8proc', 'c', version: '2.8.0', default_options: ['warning_level=0', 'werror=false'])

lib = static_library('utf8proc', 'utf8proc.c', include_directories: '.', build_by_default: false)
meson.override_dependency('libutf8proc', declare_dependency(link_with: lib, include_directories: '.'))
