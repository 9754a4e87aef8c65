project('zlib', 'c', version: '1.2.13', default_options: ['warning_level=0', 'werror=false'])

sources = []
foreach name : [
  'adler32', 'compress', 'crc32', 'deflate', 'gzclose', 'gzlib', 'gzread', 'gzwrite', 'infback', 'inffast',
  'inflate', 'inftrees', 'trees', 'uncompr', 'zutil',
]
  sources += name + '.c'
endforeach
lib = static_library('z', sources, include_directories: '.', c_args: '-DHAVE_UNISTD_H', override_options: 'unity=off', build_by_default: false)
meson.override_dependency('zlib', declare_dependency(link_with: lib, include_directories: '.'))
