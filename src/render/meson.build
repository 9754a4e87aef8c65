cold_sources += files(
  'arrays.cpp',
  'captions.cpp',
  'causal/attribution.cpp',
  'causal/behaviour.cpp',
  'causal/circuit.cpp',
  'causal/explanation.cpp',
  'causal/patching.cpp',
  'colours.cpp',
  'comparison.cpp',
  'evaluation.cpp',
  'figure.cpp',
  'head_report.cpp',
  'html.cpp',
  'predictions.cpp',
  'svg/grids.cpp',
  'svg/line_plot.cpp',
  'svg/maps.cpp',
  'svg/parts.cpp',
  'svg/sheet.cpp',
  'terminal.cpp',
  'terminal_map.cpp',
)

# fs.read also makes a change to one of these files configure the build again.
fs = import('fs')
page_scripts = []
foreach script : ['maps.js', 'weights.js', 'heat_map.js', 'line_view.js', 'save.js', 'circuit.js', 'page.js']
  page_scripts += fs.read('page' / script)
endforeach
configure_file(
  input: 'page_sources.hpp.in',
  output: 'page_sources.hpp',
  configuration: {'html': fs.read('page/page.html'), 'css': fs.read('page/page.css'), 'scripts': '\n'.join(page_scripts)},
)
