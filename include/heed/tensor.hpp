// Tensors with named axes, and their operations. Header-only; link with a BLAS.
#pragma once

// First, because compilers print the chain of includes that leads to an error.
#include <heed/tensor/diagnostics.hpp>

#include <heed/tensor/bare_numbers.hpp>
#include <heed/tensor/einsum.hpp>
#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/fixed/fixed_tensor.hpp>
#include <heed/tensor/gather.hpp>
#include <heed/tensor/indexing.hpp>
#include <heed/tensor/inverse.hpp>
#include <heed/tensor/join.hpp>
#include <heed/tensor/operations/outer.hpp>
#include <heed/tensor/operations/scatter.hpp>
#include <heed/tensor/operations/shift.hpp>
#include <heed/tensor/operations/sort.hpp>
#include <heed/tensor/operations/statistics.hpp>
#include <heed/tensor/pack.hpp>
#include <heed/tensor/print.hpp>
#include <heed/tensor/random.hpp>
#include <heed/tensor/rearrange.hpp>
#include <heed/tensor/reduce.hpp>
#include <heed/tensor/softmax.hpp>
#include <heed/tensor/state_dict.hpp>
#include <heed/tensor/tensor.hpp>
#include <heed/version.hpp>
