tensor_sources += files('formats/tensor_file.cpp')
text_sources += files('formats/checksums.cpp', 'formats/raw_tensor.cpp')
cold_sources += files(
  'description.cpp',
  'formats/gguf.cpp',
  'formats/pickle.cpp',
  'formats/safetensors.cpp',
  'formats/torch_file.cpp',
  'formats/weight_files.cpp',
  'formats/zip_archive.cpp',
  'heed_config.cpp',
  'heed_folder.cpp',
  'hub/cache.cpp',
  'hub/partial_download.cpp',
  'hub/pull.cpp',
  'hub/remote.cpp',
  'model_folder.cpp',
)
