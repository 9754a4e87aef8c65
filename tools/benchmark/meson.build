executable('products', 'products.cpp', dependencies: heed_private_dep, build_by_default: false)
executable('translate', 'translate.cpp', dependencies: heed_private_dep, build_by_default: false)
executable('profile', 'profile.cpp', dependencies: heed_private_dep, build_by_default: false)
executable('generate', 'generate.cpp', dependencies: heed_private_dep, build_by_default: false)
