executable('print-tokens', 'print_tokens.cpp', dependencies: heed_private_dep, build_by_default: false)
