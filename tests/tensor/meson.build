# A program of its own: it links nothing of heed's but the headers, and counts the calls of cblas_sgemm.
tensor_tests = executable(
  'test-tensor',
  files('einops_test.cpp', 'exchange_test.cpp', 'fixed_test.cpp', 'operations_test.cpp', 'pytorch_test.cpp', 'tensor_test.cpp'),
  include_directories: '..',
  dependencies: [catch_dep, heed_tensor_dep],
  link_with: test_main,
  link_args: '-Wl,--wrap=cblas_sgemm',
  override_options: test_options,
  build_by_default: false,
)
test('tensor', tensor_tests, workdir: meson.current_source_dir() / '..', timeout: 600)

# Compile errors are checked with the project's compiler, and with the other family's if it is installed.
refusing_compilers = {cpp.get_id(): cpp.cmd_array()}
other_compiler = find_program(cpp.get_id() == 'clang' ? ['g++'] : ['clang++-16', 'clang++-19'], required: false)
if other_compiler.found()
  refusing_compilers += {cpp.get_id() == 'clang' ? 'gcc' : 'clang': [other_compiler.full_path()]}
endif
foreach name, command : refusing_compilers
  test('refusals-' + name, find_program('refusals.py'), args: [meson.project_build_root(), command], timeout: 600)
endforeach

test(
  'tensor-examples',
  find_program('documented.py'),
  args: [files('../../docs/tensors.md', '../../docs/tutorials/attention.md'), tensor_examples],
  timeout: 120,
)

gdb = find_program('gdb', required: false)
if gdb.found()
  debuggee = executable(
    'debuggee',
    'debuggee.cpp',
    dependencies: heed_tensor_dep,
    override_options: test_options + ['debug=true', 'b_sanitize=none'],
    build_by_default: false,
  )
  test('gdb-printer', find_program('debugger.py'), args: [gdb.full_path(), debuggee], timeout: 120)
endif
