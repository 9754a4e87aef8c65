# heed finds its modules beside the program. So this folder of the build gets a copy of the tool, and modules of the
# same names and sources as the real ones, which are compiled against the emulation.
emulation_includes = [include_directories('emulation/include'), cuda_includes]
emulation_sources = files('../../src/device/checked/queue.cpp', 'emulation/blocks.cpp', 'emulation/runtime.cpp')
# The sanitizers cannot follow its fibers.
emulation_options = ['unity=off', 'b_sanitize=none']
beside = [
  shared_module(
    'heed-cuda',
    [cuda_host_sources, cuda_kernel_source, emulation_sources, 'emulation/blas.cpp'],
    name_prefix: '',
    name_suffix: 'so',
    include_directories: emulation_includes,
    dependencies: blas_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: emulation_options,
    build_by_default: false,
  ),
]
copied = {'heed': heed_tool}
cuda_tests = files('../cli/run_heed.cpp', '../cli/tiny_model.cpp', 'commands_test.cpp', 'layer_twins_test.cpp', 'tensor_twins_test.cpp')
if 'charset' in modules
  copied += {'heed-charset.so': modules['charset']}
endif
if mpi_dep.found() and mpirun.found()
  copied += {'heed-mpi.so': modules['mpi']}
  cuda_tests += files('ranks_test.cpp')
  beside += shared_module(
    'heed-nccl',
    nccl_source,
    name_prefix: '',
    name_suffix: 'so',
    include_directories: emulation_includes,
    dependencies: mpi_dep,
    override_options: emulation_options,
    build_by_default: false,
  )
endif
foreach name, original : copied
  beside += custom_target('copy-of-' + name, input: original, output: name, command: ['cp', '@INPUT@', '@OUTPUT@'])
endforeach

test(
  'cuda',
  executable(
    'test-cuda',
    cuda_tests,
    include_directories: include_directories('..'),
    dependencies: test_dep,
    override_options: test_options,
    build_by_default: false,
  ),
  depends: beside,
  env: {'HEED_TOOL': meson.current_build_dir() / 'heed'},
  workdir: meson.current_source_dir() / '..',
  timeout: 600,
)
test(
  'emulation',
  executable(
    'test-emulation',
    [emulation_sources, 'emulation/strictness_test.cpp'],
    include_directories: [emulation_includes, include_directories('..')],
    link_with: test_main,
    dependencies: catch_dep,
    override_options: test_options + ['unity=off'],
    build_by_default: false,
  ),
)
