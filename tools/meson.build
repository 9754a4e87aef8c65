subdir('heed')
subdir('examples')
subdir('peers')
subdir('reference')
