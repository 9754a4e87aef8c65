// Data-parallel training of any model on any loss, on threads and on MPI ranks. Needs the compiled library.
#pragma once

#include <heed/train/data_parallel.hpp>
