catch_dep = dependency('catch2', include_type: 'system')
# Tests spend their time in the library, so their own code is built for a quick compile.
test_options = ['optimization=0']
test_main = static_library('test-main', 'main.cpp', dependencies: catch_dep, override_options: test_options, build_by_default: false)
test_dep = declare_dependency(
  link_with: test_main,
  include_directories: '.',
  dependencies: [catch_dep, heed_private_dep],
)

# Each folder adds `name: sources` to the suites. A suite runs in this folder, where it finds its fixtures.
suites = {}
foreach folder : ['support', 'device', 'tensor', 'autograd', 'nn', 'data', 'tokenize', 'metrics', 'model', 'store', 'inference', 'train', 'analysis', 'render', 'document', 'cli']
  subdir(folder)
endforeach
subdir('cuda')
# The readers look for their module beside the test program.
charset_module = []
if 'charset' in modules
  charset_module = custom_target(input: modules['charset'], output: 'heed-charset.so', command: ['cp', '@INPUT@', '@OUTPUT@'])
endif
foreach name, sources : suites
  program = executable('test-' + name, sources, dependencies: test_dep, link_with: name == 'autograd' ? [hidden_library] : [], link_depends: charset_module, override_options: test_options, build_by_default: false)
  test(name, program, depends: name == 'cli' ? [heed_tool] : [], workdir: meson.current_source_dir(), timeout: 600)
endforeach
