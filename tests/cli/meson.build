configure_file(input: 'heed_path.hpp.in', output: 'heed_path.hpp', configuration: {'path': heed_tool.full_path()})

suites += {
  'cli': files(
    'run_heed.cpp',
    'tiny_model.cpp',
  ),
}
