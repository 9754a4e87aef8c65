# Each name has a file commands/NAME.cpp that defines `Command NAME_command()`. The help lists them in this order.
commands = [
  # Making a model
  'train',

  # Running one
  'generate',
  'translate',
  'predict',
  'score',

  # Looking inside one
  'attend',
  'align',
  'heads',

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
  'commands/attend_output.cpp',
  'commands/corpus_attention.cpp',
  'commands/probing.cpp',
  'destination.cpp',
  'main.cpp',
  'options/arguments.cpp',
  'options/command.cpp',
  'options/help.cpp',
  'options/inspect_options.cpp',
  'options/model_options.cpp',
  'options/scan_words.cpp',
  'output.cpp',
  'paired_input.cpp',
  'parallel_files.cpp',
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

# Loaded only under an MPI launcher, from beside the tool or from where it is installed.
mpi_module = []
if mpi_dep.found()
  mpi_module = shared_module(
    'heed-mpi',
    mpi_module_sources,
    name_prefix: '',
    name_suffix: 'so',
    include_directories: private_include,
    dependencies: mpi_dep,
    build_by_default: false,
    install: standalone,
    install_dir: module_dir,
  )
endif

heed_tool = executable(
  'heed',
  cli_sources,
  cpp_args: [
    '-DHEED_RELEASE="@0@"'.format(meson.project_version()),
    '-DHEED_TOOL_DIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DHEED_MODULE_DIR="@0@"'.format(get_option('prefix') / module_dir),
    unity_args,
  ],
  link_depends: mpi_module,
  dependencies: [heed_private_dep, cxxopts_dep],
  build_by_default: standalone,
  install: standalone,
)

if standalone
  run_target(
    'update-cli-docs',
    command: ['sh', '-c', '"$0" manual --format markdown >"$1"', heed_tool, meson.project_source_root() / 'docs/cli.md'],
  )
endif
