# heed-cuda.so and heed-nccl.so. The tests build the same sources against their emulation of a GPU.
cuda_host_sources = files('blas.cpp', 'card.cpp')
cuda_kernel_source = files('kernels.cpp')
nccl_source = files('../../parallel/nccl.cpp')
cuda_includes = [private_include, include_directories('../../../include')]

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif
fs = import('fs')
toolkit = fs.parent(fs.parent(nvcc.full_path()))
cuda_library_dirs = [toolkit / 'lib64', toolkit / 'lib']
cudart_dep = cpp.find_library('cudart_static', dirs: cuda_library_dirs, required: get_option('cuda'))
cublaslt_dep = cpp.find_library('cublasLt', dirs: cuda_library_dirs, required: get_option('cuda'))
nccl_dep = cpp.find_library('nccl', dirs: cuda_library_dirs, required: false)
if not (cudart_dep.found() and cublaslt_dep.found())
  subdir_done()
endif

# Meson's own support for CUDA has to know each release of the toolkit, so nvcc is called directly. There is machine
# code for Ampere, Ada and Hopper, and PTX that the driver compiles for later GPUs.
cuda_kernels = custom_target(
  input: cuda_kernel_source,
  output: 'kernels.o',
  depfile: 'kernels.d',
  command: [
    [nvcc, '-x', 'cu', '-std=c++20', '-O2', '--extended-lambda', '-Xcompiler', '-fPIC,-fvisibility=hidden'],
    ['-gencode', 'arch=compute_80,code=[sm_80,sm_90,compute_80]'],
    # A call to the host from a kernel is otherwise just a warning. 186 is about comparing unsigned elements with 0.
    ['-Werror', get_option('werror') ? 'all-warnings' : 'cross-execution-space-call', '-diag-suppress=186'],
    ['-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src'],
    ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
  build_by_default: false,
)
# /usr/include must keep its place in the search path.
toolkit_dep = declare_dependency(compile_args: toolkit == '/usr' ? [] : ['-isystem' + toolkit / 'include'])
cuda_parts = {
  'cuda': [
    [cuda_host_sources, cuda_kernels],
    [cudart_dep, cublaslt_dep, dependency('threads'), cpp.find_library('dl', required: false), cpp.find_library('rt')],
  ],
}
if nccl_dep.found()
  cuda_parts += {'nccl': [nccl_source, [nccl_dep]]}
endif
