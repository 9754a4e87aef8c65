# Each name has a file commands/NAME.cpp that defines `Command NAME_command()`. The help lists them in this order.
commands = [
  # Making a model
  'train',

  # Running one
  'generate',
  'translate',
  'predict',
  'embed',
  'score',

  # Looking inside one
  'attend',
  'align',
  'heads',
  'compare',
  'explain',
  'patch',
  'circuit',
  'activations',

  # Judging one
  'eval',

  # Managing models
  'info',
  'pull',
  'export',

  # Describing heed itself
  'completion',
  'manual',
]

cli_sources = files(
  'archives.cpp',
  'commands/attend_output.cpp',
  'commands/eval_labels.cpp',
  'destination.cpp',
  'main.cpp',
  'options/arguments.cpp',
  'options/command.cpp',
  'options/conditions.cpp',
  'options/help.cpp',
  'options/inspect_options.cpp',
  'options/model_options.cpp',
  'options/scan_words.cpp',
  'output.cpp',
  'paired_input.cpp',
  'parallel_files.cpp',
  'prompt_input.cpp',
  'reference/bash_completion.cpp',
  'reference/man_page.cpp',
  'reference/markdown_page.cpp',
  'reference/page.cpp',
  'reference/zsh_completion.cpp',
  'text_input.cpp',
)
declarations = []
calls = []
foreach name : commands
  cli_sources += files('commands' / name + '.cpp')
  declarations += 'Command @0@_command();'.format(name)
  calls += name + '_command()'
endforeach
cli_sources += configure_file(
  input: 'all_commands.cpp.in',
  output: 'all_commands.cpp',
  configuration: {'declarations': ' '.join(declarations), 'calls': ', '.join(calls)},
)

# The tool finds a module beside itself, or where it is installed.
modules = {}
foreach name, part : module_parts
  found = true
  foreach dep : part[1]
    found = found and dep.found()
  endforeach
  if found
    module = shared_module(
      'heed-' + name,
      part[0],
      cpp_args: text_args,
      name_prefix: '',
      name_suffix: 'so',
      include_directories: [private_include, include_directories('../../include')],
      dependencies: part[1],
      override_options: ['optimization=' + (name == 'parquet' ? '1' : '0'), 'unity=off'],
      build_by_default: false,
      install: standalone,
      install_dir: install_dirs['libdir'] / 'heed',
      install_rpath: name == 'graph' ? graphviz_plugins : '',
    )
    modules += {name: module}
  endif
endforeach
all_modules = []
foreach name, module : modules
  all_modules += module
endforeach

# The tool does not wait for these, as most machines that have nvcc have no use for them.
gpu_modules = []
foreach name, part : cuda_parts
  gpu_modules += shared_module(
    'heed-' + name,
    part[0],
    name_prefix: '',
    name_suffix: 'so',
    include_directories: cuda_includes,
    dependencies: [part[1], toolkit_dep],
    link_args: '-Wl,--exclude-libs,ALL',
    override_options: ['unity=off'],
    build_by_default: standalone,
    install: standalone,
    install_dir: install_dirs['libdir'] / 'heed',
    install_rpath: ':'.join(cuda_library_dirs),
  )
endforeach
if gpu_modules.length() > 0
  alias_target('cuda', gpu_modules)
endif

heed_tool = executable(
  'heed',
  cli_sources,
  cpp_args: [
    '-DHEED_RELEASE="@0@"'.format(meson.project_version()),
    module_args,
    unity_args,
  ],
  # It parses, calls and prints, so its own speed does not matter.
  override_options: cold_options,
  link_depends: all_modules,
  dependencies: [heed_private_dep, cxxopts_dep],
  build_by_default: standalone,
  install: standalone,
  install_dir: install_dirs['bindir'],
)

if standalone
  run_target(
    'update-cli-docs',
    command: ['sh', '-c', '"$0" manual --format markdown >"$1"', heed_tool, meson.project_source_root() / 'docs/cli.md'],
  )
endif
