// The parts of xtensor that heed uses. Its headers moved into subfolders in 0.26.
#pragma once

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/generators/xbuilder.hpp>
#include <xtensor/views/xstrided_view.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xbuilder.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xstrided_view.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include <heed/backend/index.hpp>

namespace heed::detail {

template <class T>
auto xt_row(T* data, Index count) {
  const auto size = static_cast<std::size_t>(count);
  return xt::adapt(std::move(data), size, xt::no_ownership(), std::array{size});  // NOLINT(performance-move-const-arg)
}

}  // namespace heed::detail
