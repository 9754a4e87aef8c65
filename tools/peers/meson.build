executable('pretrained-probe', 'pretrained_probe.cpp', dependencies: heed_private_dep, build_by_default: false)
executable('tokenizer-probe', 'tokenizer_probe.cpp', dependencies: heed_private_dep, build_by_default: false)
