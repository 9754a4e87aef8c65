executable('products', 'products.cpp', dependencies: heed_private_dep, build_by_default: false)
