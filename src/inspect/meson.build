heed_sources += files(
  'alignment.cpp',
  'figure.cpp',
  'head_report.cpp',
  'head_survey.cpp',
  'html.cpp',
  'ink.cpp',
  'json_text.cpp',
  'labels.cpp',
  'links.cpp',
  'matrix.cpp',
  'numbers.cpp',
  'palette.cpp',
  'stack.cpp',
  'svg.cpp',
  'terminal.cpp',
  'terminal_map.cpp',
  'wrap.cpp',
)

# fs.read also makes a change to one of these files configure the build again.
fs = import('fs')
page_scripts = []
foreach script : ['maps.js', 'heat_map.js', 'line_view.js', 'page.js']
  page_scripts += fs.read('page' / script)
endforeach
heed_sources += configure_file(
  input: 'page_sources.cpp.in',
  output: 'page_sources.cpp',
  configuration: {'html': fs.read('page/page.html'), 'css': fs.read('page/page.css'), 'scripts': '\n'.join(page_scripts)},
)
