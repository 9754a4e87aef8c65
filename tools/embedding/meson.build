# A Meson project that has heed as a subproject. translate.cpp is the one in tools/examples.
project('user', 'cpp', default_options: ['cpp_std=c++20'])

executable('product', 'product.cpp', dependencies: dependency('heed-tensor'))

heed = dependency('heed', required: false)
if heed.found()
  executable('translate', 'translate.cpp', dependencies: heed, build_by_default: false)
endif
