# No compiler flag names an instruction set: Highway turns each on for the kernels alone, and machine.cpp picks one.
kernel_targets = {'x86_64': ['SSE4', 'AVX2', 'AVX3'], 'aarch64': ['NEON']}
foreach target : kernel_targets.get(host_machine.cpu_family(), [])
  kernels = static_library(
    'kernels-' + target.to_lower(),
    '../target.cpp',
    cpp_args: sanitized_kernel_args + [
      '-DHEED_KERNEL_SET=@0@_kernels'.format(target.to_lower()),
      '-DHWY_BASELINE_TARGETS=HWY_' + target,
      '-DHWY_COMPILE_ONLY_STATIC',
      '-DHWY_DISABLE_PCLMUL_AES',
      '-fno-math-errno',
    ],
    include_directories: [private_include, include_directories('../../../../include')],
    dependencies: hwy_dep,
    override_options: 'unity=off',
    build_by_default: false,
  )
  kernel_objects += kernels.extract_all_objects(recursive: false)
endforeach
