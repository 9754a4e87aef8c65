subdir('heed')
subdir('examples')
subdir('peers')
