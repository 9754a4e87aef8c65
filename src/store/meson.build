heed_sources += files(
  'formats/checksums.cpp',
  'formats/gguf.cpp',
  'formats/pickle.cpp',
  'formats/raw_tensor.cpp',
  'formats/safetensors.cpp',
  'formats/tensor_file.cpp',
  'formats/torch_file.cpp',
  'formats/weight_files.cpp',
  'formats/zip_archive.cpp',
  'heed_config.cpp',
  'hub/cache.cpp',
  'hub/partial_download.cpp',
  'hub/pull.cpp',
  'hub/remote.cpp',
  'model_folder.cpp',
)
heed_sources += files(curl_dep.found() ? 'hub/http_curl.cpp' : 'hub/http_absent.cpp')
