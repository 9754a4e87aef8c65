// The BLAS binding of xtensor-blas, without the rest of it.
#pragma once

// Without HAVE_CBLAS, which not every version sets itself, its products silently run generic loops.
#if defined(CXXBLAS_CXXBLAS_H) && !defined(CXXBLAS_DRIVERS_CBLAS_H)
#error "heed: xtensor-blas was included without BLAS, so products would be slow; compile with -DHAVE_CBLAS=1"
#endif
#pragma push_macro("HAVE_CBLAS")
#pragma push_macro("ASSERT")
#undef HAVE_CBLAS
#undef ASSERT
#define HAVE_CBLAS 1

#include <cassert>
#include <complex>

// xtensor-blas declares the functions of <cblas.h> in a way that clashes with it, so it is given the real ones.
#if !defined(CXXBLAS_DRIVERS_CBLAS_H) && __has_include(<cblas.h>)
#include <cblas.h>
#define CXXBLAS_DRIVERS_CBLAS_H 1
#ifndef CBLAS_INT
#define CBLAS_INT int
#endif
#endif

#include <xtensor-blas/xblas_config.hpp>

#include <xflens/cxxblas/cxxblas.cxx>  // NOLINT(bugprone-suspicious-include): a header, whatever its name

#pragma pop_macro("ASSERT")
#pragma pop_macro("HAVE_CBLAS")
