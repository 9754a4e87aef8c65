executable('example-translate', 'translate.cpp', dependencies: heed_dep, build_by_default: false)
