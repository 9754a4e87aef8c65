cold_sources += files(
  'arrays.cpp',
  'captions.cpp',
  'colours.cpp',
  'evaluation.cpp',
  'explanation_report.cpp',
  'figure.cpp',
  'head_report.cpp',
  'html.cpp',
  'predictions.cpp',
  'svg.cpp',
  'svg_conversion.cpp',
  'terminal.cpp',
  'terminal_map.cpp',
)

# fs.read also makes a change to one of these files configure the build again.
fs = import('fs')
page_scripts = []
foreach script : ['maps.js', 'weights.js', 'heat_map.js', 'line_view.js', 'save.js', 'page.js']
  page_scripts += fs.read('page' / script)
endforeach
configure_file(
  input: 'page_sources.hpp.in',
  output: 'page_sources.hpp',
  configuration: {'html': fs.read('page/page.html'), 'css': fs.read('page/page.css'), 'scripts': '\n'.join(page_scripts)},
)
