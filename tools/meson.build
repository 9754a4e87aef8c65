subdir('heed')
subdir('examples')
