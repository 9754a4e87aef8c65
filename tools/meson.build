subdir('heed')
