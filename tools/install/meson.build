# What is installed beside the library and the tool: the headers, the man page, shell completion, and the files by
# which pkg-config and CMake find heed.
install_subdir(meson.project_source_root() / 'include/heed', install_dir: install_dirs['includedir'])
install_data('../gdb/heed_printers.py', install_dir: install_dirs['datadir'] / 'heed/gdb')

# The tool writes its own man page and completion scripts, so a cross build that cannot run it has none.
if with_tool and meson.can_run_host_binaries()
  foreach name, made : {
    'heed.1': [['manual'], install_dirs['mandir'] / 'man1'],
    'heed': [['completion', 'bash'], install_dirs['datadir'] / 'bash-completion/completions'],
    '_heed': [['completion', 'zsh'], install_dirs['datadir'] / 'zsh/site-functions'],
  }
    custom_target(name.underscorify() + '-text', output: name, command: [heed_tool, made[0]], capture: true, install: true, install_dir: made[1])
  endforeach
endif

pkgconfig = import('pkgconfig')
descriptions = {'heed-tensor': 'Tensors whose axes are types', 'heed': 'Tuned kernels, tokenizers and Transformer models'}
if wheel
  install_data('__init__.py', install_dir: import('python').find_installation(pure: false).get_install_dir() / 'heed')
  foreach name, description : descriptions
    configure_file(
      input: 'relocatable.pc.in',
      output: name + '.pc',
      install_dir: install_dirs['libdir'] / 'pkgconfig',
      configuration: {
        'name': name,
        'description': description,
        'version': meson.project_version(),
        'options': ' '.join(exported_args),
        'libraries': name == 'heed' ? '-lheed -pthread' : '',
      },
    )
  endforeach
else
  pkgconfig.generate(
    name: 'heed-tensor',
    description: descriptions['heed-tensor'],
    requires: 'xtensor',
    libraries: blas_dep,
    extra_cflags: exported_args,
  )
endif

# What a program must link beside a static libheed. Libraries from subprojects/ are inside it already.
linked_deps = []
linked_names = []
if with_tool and not wheel
  foreach names, dep : {
    'archive': libarchive_dep,
    'dl': cpp.find_library('dl', required: false),
    'expat': expat_dep,
    'fmt': fmt_dep,
    'hwy': hwy_dep,
    'pcre2-8': pcre2_dep,
    'sentencepiece_train sentencepiece': sentencepiece_dep,
    'utf8proc': utf8proc_dep,
    'z': zlib_dep,
  }
    if dep.found() and dep.type_name() != 'internal' and get_option('default_library') == 'static'
      linked_deps += dep
      linked_names += names
    endif
  endforeach
  pkgconfig.generate(
    name: 'heed',
    description: descriptions['heed'],
    requires: 'heed-tensor',
    libraries: ['-L${libdir}', '-lheed', '-pthread', linked_deps],
  )
endif

# Meson's cmake module would need CMake to be installed.
fs = import('fs')
cmake_dir = get_option('libdir') / 'cmake/heed'
way_up = []
foreach folder : cmake_dir.split('/')
  way_up += '..'
endforeach
foreach name : ['heedConfig.cmake', 'heedConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    install_dir: install_dirs['libdir'] / 'cmake/heed',
    configuration: {
      'version': meson.project_version(),
      'prefix': fs.is_absolute(cmake_dir) ? get_option('prefix') : '/'.join(way_up),
      'includedir': get_option('includedir'),
      'libdir': get_option('libdir'),
      'library': with_tool ? fs.name(installed_lib.full_path()) : '',
      'linked': ' '.join(linked_names),
      'options': ';'.join(exported_args),
    },
  )
endforeach
