// Optimizers, gradient clipping, schedules and moving averages. Header-only; under a Runtime they use its threads.
#pragma once

// First, because compilers print the chain of includes that leads to an error.
#include <heed/tensor/diagnostics.hpp>

#include <heed/optim/adamw.hpp>
#include <heed/optim/clip.hpp>
#include <heed/optim/moving_average.hpp>
#include <heed/optim/muon.hpp>
#include <heed/optim/schedule.hpp>
#include <heed/optim/sgd.hpp>
