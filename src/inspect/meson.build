heed_sources += files(
  'analysis/alignment.cpp',
  'analysis/head_statistics.cpp',
  'analysis/links.cpp',
  'analysis/selection.cpp',
  'analysis/tokens.cpp',
  'analysis/view.cpp',
  'render/arrays.cpp',
  'render/captions.cpp',
  'render/colours.cpp',
  'render/explanation_report.cpp',
  'render/figure.cpp',
  'render/head_report.cpp',
  'render/html.cpp',
  'render/predictions.cpp',
  'render/svg.cpp',
  'render/svg_conversion.cpp',
  'render/terminal.cpp',
  'render/terminal_map.cpp',
)

# fs.read also makes a change to one of these files configure the build again.
fs = import('fs')
page_scripts = []
foreach script : ['maps.js', 'weights.js', 'heat_map.js', 'line_view.js', 'save.js', 'page.js']
  page_scripts += fs.read('render/page' / script)
endforeach
configure_file(
  input: 'render/page_sources.hpp.in',
  output: 'page_sources.hpp',
  configuration: {'html': fs.read('render/page/page.html'), 'css': fs.read('render/page/page.css'), 'scripts': '\n'.join(page_scripts)},
)
