project('sentencepiece', 'cpp', version: '0.1.97', default_options: ['cpp_std=c++17', 'warning_level=0', 'werror=false'])

configure_file(
  input: 'config.h.in',
  output: 'config.h',
  configuration: {'PROJECT_NAME': meson.project_name(), 'PROJECT_VERSION': meson.project_version()},
)

sources = [
  'src/builtin_pb/sentencepiece.pb.cc',
  'src/builtin_pb/sentencepiece_model.pb.cc',
  'third_party/absl/flags/flag.cc',
  'third_party/absl/strings/string_view.cc',
]
foreach name : [
  'bpe_model', 'bpe_model_trainer', 'builder', 'char_model', 'char_model_trainer', 'error', 'filesystem',
  'model_factory', 'model_interface', 'normalizer', 'pretokenizer_for_training', 'sentencepiece_processor',
  'sentencepiece_trainer', 'trainer_factory', 'trainer_interface', 'unicode_script', 'unigram_model',
  'unigram_model_trainer', 'util', 'word_model', 'word_model_trainer',
]
  sources += 'src' / name + '.cc'
endforeach
foreach name : [
  'arena', 'arenastring', 'bytestream', 'coded_stream', 'common', 'extension_set', 'generated_enum_util',
  'generated_message_table_driven_lite', 'generated_message_util', 'implicit_weak_message', 'int128',
  'message_lite', 'parse_context', 'repeated_field', 'status', 'statusor', 'stringpiece', 'stringprintf',
  'structurally_valid', 'strutil', 'time', 'wire_format_lite', 'zero_copy_stream', 'zero_copy_stream_impl',
  'zero_copy_stream_impl_lite',
]
  sources += 'third_party/protobuf-lite' / name + '.cc'
endforeach

lib = static_library(
  'sentencepiece',
  sources,
  include_directories: ['src', 'src/builtin_pb', 'third_party', 'third_party/protobuf-lite'],
  # Not every file of this release that needs <cstdint> includes it.
  cpp_args: ['-DHAVE_PTHREAD=1', '-D_USE_INTERNAL_STRING_VIEW', '-Wno-deprecated-declarations', '-include', 'cstdint'],
  dependencies: dependency('threads'),
  override_options: 'unity=off',
  build_by_default: false,
)
meson.override_dependency('sentencepiece', declare_dependency(link_with: lib, include_directories: 'src'))
