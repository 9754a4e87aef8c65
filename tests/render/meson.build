suites += {'render': files('../analysis/synthetic_maps.cpp', 'views_test.cpp')}

sample_page = executable(
  'sample-page',
  files('sample_page.cpp', '../analysis/synthetic_maps.cpp'),
  include_directories: '..',
  dependencies: heed_private_dep,
  override_options: test_options,
  build_by_default: false,
)
test('page', find_program('python3'), args: ['-B', files('browser.py'), sample_page, heed_tool], suite: 'browser', timeout: 600)
