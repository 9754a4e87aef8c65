// Layers with typed inputs and fused backward passes. Header-only.
#pragma once

// First, because compilers print the chain of includes that leads to an error.
#include <heed/tensor/diagnostics.hpp>

#include <heed/nn/activation.hpp>
#include <heed/nn/dropout.hpp>
#include <heed/nn/ein_mix.hpp>
#include <heed/nn/embedding.hpp>
#include <heed/nn/linear.hpp>
#include <heed/nn/losses.hpp>
#include <heed/nn/multi_head_attention.hpp>
#include <heed/nn/norm.hpp>
#include <heed/nn/output_layer.hpp>
#include <heed/nn/parameters.hpp>
#include <heed/nn/rotary.hpp>
#include <heed/nn/rules.hpp>
#include <heed/nn/sampling.hpp>
