// One Transformer block and one stack of them, and from these an encoder, a decoder and an encoder-decoder.
// Header-only.
#pragma once

// First, because compilers print the chain of includes that leads to an error.
#include <heed/tensor/diagnostics.hpp>

#include <heed/models/transformers.hpp>
