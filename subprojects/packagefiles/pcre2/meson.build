project('pcre2', 'c', version: '10.42', default_options: ['warning_level=0', 'werror=false'])

configure_file(input: 'src/config.h.generic', output: 'config.h', copy: true)
configure_file(input: 'src/pcre2.h.generic', output: 'pcre2.h', copy: true)
sources = [configure_file(input: 'src/pcre2_chartables.c.dist', output: 'pcre2_chartables.c', copy: true)]
foreach name : [
  'auto_possess', 'compile', 'context', 'error', 'extuni', 'find_bracket', 'jit_compile', 'match', 'match_data',
  'newline', 'ord2utf', 'pattern_info', 'script_run', 'string_utils', 'study', 'tables', 'ucd', 'valid_utf', 'xclass',
]
  sources += 'src/pcre2_' + name + '.c'
endforeach
lib = static_library(
  'pcre2-8',
  sources,
  include_directories: ['.', 'src'],
  c_args: ['-DHAVE_CONFIG_H', '-DHAVE_MEMMOVE', '-DPCRE2_CODE_UNIT_WIDTH=8', '-DSUPPORT_PCRE2_8', '-DSUPPORT_UNICODE', '-DSUPPORT_JIT'],
  override_options: 'unity=off',
  build_by_default: false,
)
meson.override_dependency('libpcre2-8', declare_dependency(link_with: lib, include_directories: '.'))
