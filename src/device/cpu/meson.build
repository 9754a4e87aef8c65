tensor_sources += files(
  'kernel_state.cpp',
  'machine.cpp',
  'narrow_rows.cpp',
  'observed_matrix.cpp',
  'outliers.cpp',
  'pages.cpp',
  'portable.cpp',
  'quantized_rows.cpp',
  'task_queue.cpp',
  'thread_pool.cpp',
)

