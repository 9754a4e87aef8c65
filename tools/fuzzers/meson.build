# The parsers are compiled again, with libFuzzer's counters and the sanitizers. tools/fuzz builds and runs this.
fuzzing = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
fuzzed_args = fuzzing + module_args + text_args + ['-gline-tables-only', '-D_GLIBCXX_ASSERTIONS']
fuzzed = []
foreach name, sources : {'text': text_sources, 'cold': cold_sources}
  fuzzed += static_library(
    'fuzzed-' + name,
    sources,
    cpp_args: fuzzed_args,
    include_directories: private_include,
    dependencies: library_deps,
    override_options: ['optimization=1'],
  ).extract_all_objects(recursive: false)
endforeach

executable(
  'fuzzer',
  files('cache.cpp', 'chat.cpp', 'corpus.cpp', 'document.cpp', 'driver.cpp', 'folders.cpp', 'tensor_files.cpp'),
  module_parts['archive'][0],
  objects: [fuzzed, part_objects['tensors'], kernel_objects],
  cpp_args: fuzzed_args,
  link_args: fuzzing + ['-Wl,--wrap=mmap64,--wrap=munmap,--wrap=madvise'],
  include_directories: private_include,
  dependencies: library_deps,
  link_depends: custom_target(input: modules['charset'], output: 'heed-charset.so', command: ['cp', '@INPUT@', '@OUTPUT@']),
  override_options: ['optimization=1', 'unity=off', 'b_lundef=false'],
)
