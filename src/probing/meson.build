heed_sources += files(
  'direct_shares.cpp',
  'gradient.cpp',
  'lens.cpp',
  'patching.cpp',
  'probed_model.cpp',
  'state_alignment.cpp',
  'text_heads.cpp',
)
