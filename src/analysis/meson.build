tensor_sources += files(
  'alignment/by_attention.cpp',
  'alignment/by_states.cpp',
  'alignment/corpus.cpp',
  'alignment/links.cpp',
  'alignment/soft.cpp',
  'corpus_attention.cpp',
  'head_profiles.cpp',
  'head_statistics.cpp',
  'selection.cpp',
  'tokens.cpp',
  'view.cpp',
)
# Their time goes into the kernels that they launch.
cold_sources += files(
  'activations.cpp',
  'causal/answers.cpp',
  'causal/direct_shares.cpp',
  'causal/gradient.cpp',
  'causal/integrated_gradients.cpp',
  'causal/lens.cpp',
  'causal/patching.cpp',
  'causal/probing.cpp',
  'circuit/circuit.cpp',
  'circuit/copies.cpp',
  'circuit/graph.cpp',
  'circuit/passes.cpp',
  'comparison.cpp',
)
