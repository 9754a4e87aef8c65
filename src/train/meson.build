heed_sources += files()
