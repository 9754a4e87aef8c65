// Reverse-mode gradients for every operation of <heed/tensor.hpp>. Header-only.
#pragma once

// First, because compilers print the chain of includes that leads to an error.
#include <heed/tensor/diagnostics.hpp>

#include <heed/autograd/elementwise.hpp>
#include <heed/autograd/fuse.hpp>
#include <heed/autograd/grad.hpp>
#include <heed/autograd/gradient_check.hpp>
#include <heed/autograd/primitive.hpp>
#include <heed/autograd/recompute.hpp>
#include <heed/autograd/structural.hpp>
#include <heed/autograd/var.hpp>
