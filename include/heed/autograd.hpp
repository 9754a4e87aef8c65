// Reverse-mode gradients for every operation of <heed/tensor.hpp>. Header-only.
#pragma once

#include <heed/autograd/elementwise.hpp>
#include <heed/autograd/structural.hpp>
#include <heed/autograd/var.hpp>
