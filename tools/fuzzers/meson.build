# The parsers are compiled again, with libFuzzer's counters and the sanitizers. tools/fuzz builds and runs this.
fuzzed = []
foreach floor : ['support', 'text', 'model', 'arch', 'store']
  fuzzed += floor_sources[floor]
endforeach
foreach name : [
  'decode/document/characters',
  'decode/document/literals',
  'decode/document/masking',
  'decode/document/paragraph',
  'decode/document/projection',
  'decode/document/sentences',
  'decode/document/spans',
  'decode/document/warnings',
  'decode/segments',
  'train/settings/model_settings',
  'train/settings/setting_table',
  'train/settings/settings',
  'tasks/translation/corpus/token_file',
]
  fuzzed += files('../../src' / name + '.cpp')
endforeach

fuzzing = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
executable(
  'fuzzer',
  fuzzed + files('cache.cpp', 'chat.cpp', 'corpus.cpp', 'document.cpp', 'driver.cpp', 'folders.cpp', 'tensor_files.cpp'),
  cpp_args: fuzzing + ['-gline-tables-only', '-D_GLIBCXX_ASSERTIONS'],
  link_args: fuzzing + ['-Wl,--wrap=mmap64,--wrap=munmap,--wrap=madvise'],
  include_directories: private_include,
  dependencies: library_deps + text_deps,
  override_options: ['optimization=1', 'unity=off', 'b_lundef=false'],
)
