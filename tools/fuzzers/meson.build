# The parsers are compiled again, with libFuzzer's counters and the sanitizers. tools/fuzz builds and runs this.
fuzzed = floor_sources['support'] + floor_sources['text']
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
  'model/config',
  'store/weight_files',
  'store/foreign_names',
  'store/fused',
  'store/heed_config',
  'store/hub_cache',
  'store/json_object',
  'store/model_folder',
  'store/pickle',
  'store/pretrained_config',
  'store/pretrained_weights',
  'store/raw_tensor',
  'store/safetensors',
  'store/torch_file',
  'store/zip_archive',
  'train/settings/setting_table',
  'train/settings',
  'train/shape',
  'tasks/translation/corpus/token_file',
]
  fuzzed += files('../../src' / name + '.cpp')
endforeach

fuzzing = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
executable(
  'fuzzer',
  fuzzed + files('cache.cpp', 'corpus.cpp', 'document.cpp', 'driver.cpp', 'folders.cpp', 'tensor_files.cpp'),
  cpp_args: fuzzing + ['-gline-tables-only', '-D_GLIBCXX_ASSERTIONS'],
  link_args: fuzzing + ['-Wl,--wrap=mmap64,--wrap=munmap,--wrap=madvise'],
  include_directories: private_include,
  dependencies: library_deps + text_deps,
  override_options: ['optimization=1', 'unity=off', 'b_lundef=false'],
)
