subdir('heed')
subdir('examples')
subdir('peers')
subdir('reference')
subdir('benchmark')
subdir('tensor_cost')
if get_option('fuzzers')
  subdir('fuzzers')
endif
