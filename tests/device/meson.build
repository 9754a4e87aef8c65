suites += {
  'device': files(
    'checked_test.cpp',
    'runtime_test.cpp',
    'storage_format_test.cpp',
    'tensor_operations_test.cpp',
    'thread_pool_test.cpp',
    'twins_test.cpp',
  ),
}
test('example-gpt', find_program('example_gpt.py'), args: [example_gpt], timeout: 600)
