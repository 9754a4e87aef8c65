executable('example-translate', 'translate.cpp', dependencies: heed_dep, build_by_default: false)
executable('example-similarity', 'similarity.cpp', dependencies: heed_dep, build_by_default: false)
executable('example-lora', 'lora.cpp', dependencies: heed_dep, build_by_default: false)
example_gpt = executable('example-gpt', 'gpt.cpp', dependencies: heed_dep, build_by_default: false)

# The examples that need the headers alone.
tensor_examples = []
foreach name : ['tensors', 'attention', 'patches', 'network', 'vit', 'experts']
  tensor_examples += executable('example-' + name, name + '.cpp', dependencies: heed_tensor_dep, build_by_default: false)
endforeach
