configure_file(input: 'heed_path.hpp.in', output: 'heed_path.hpp', configuration: {'path': heed_tool.full_path()})

suites += {
  'cli': files(
    'frame_test.cpp',
    'run_heed.cpp',
    'tiny_model.cpp',
    'translate_test.cpp',
  ),
}
