// Tensors with named axes, and their operations. Header-only; link with a BLAS.
#pragma once

#include <heed/tensor/einsum.hpp>
#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/indexing.hpp>
#include <heed/tensor/rearrange.hpp>
#include <heed/tensor/reduce.hpp>
#include <heed/tensor/softmax.hpp>
#include <heed/tensor/tensor.hpp>
