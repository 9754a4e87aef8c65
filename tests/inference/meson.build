suites += {
  'inference': files(
    'calibration_test.cpp',
    'checked_test.cpp',
    'fine_tuned_test.cpp',
    'generate_test.cpp',
    'network_test.cpp',
    'published_settings_test.cpp',
    'search_test.cpp',
    'translator_test.cpp',
  ),
}
