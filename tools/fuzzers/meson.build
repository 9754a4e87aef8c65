# The parsers are compiled again, with libFuzzer's counters and the sanitizers. tools/fuzz builds and runs this.
fuzzed = module_parts['archive'][0]
foreach part : ['support', 'data', 'tokenize', 'metrics', 'model', 'store/arch', 'store']
  fuzzed += part_sources[part]
endforeach
foreach name : [
  'document/characters',
  'document/literals',
  'document/masking',
  'document/paragraph',
  'document/projection',
  'document/sentences',
  'document/spans',
  'document/warnings',
  'inference/segments',
  'train/settings/choices',
  'train/settings/model_settings',
  'train/tasks/translation/corpus/token_file',
]
  fuzzed += files('../../src' / name + '.cpp')
endforeach

fuzzing = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
executable(
  'fuzzer',
  fuzzed + files('cache.cpp', 'chat.cpp', 'corpus.cpp', 'document.cpp', 'driver.cpp', 'folders.cpp', 'tensor_files.cpp'),
  cpp_args: fuzzing + module_args + text_args + ['-gline-tables-only', '-D_GLIBCXX_ASSERTIONS'],
  link_args: fuzzing + ['-Wl,--wrap=mmap64,--wrap=munmap,--wrap=madvise'],
  include_directories: private_include,
  dependencies: library_deps,
  link_depends: custom_target(input: modules['charset'], output: 'heed-charset.so', command: ['cp', '@INPUT@', '@OUTPUT@']),
  override_options: ['optimization=1', 'unity=off', 'b_lundef=false'],
)
