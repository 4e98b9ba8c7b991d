#pragma once

#include <Kokkos_Macros.hpp>

// For the innermost loop over iterations that are independent. Without it, g++ gives up on a wide
// stencil, since it cannot show that the Views do not overlap. With fewer turns, the processor
// also foresees the end of each line; other compilers unroll unasked.
#if defined(__CUDACC__) || defined(__HIPCC__) || defined(SYCL_LANGUAGE_VERSION)
#define LARDER_INDEPENDENT
#elif defined(__clang__)
// Clang's own hint also lets it reorder sums, and warns where it cannot vectorise.
#define LARDER_INDEPENDENT
#elif defined(__GNUC__)
#define LARDER_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 2")
#else
#define LARDER_INDEPENDENT
#endif

// A body that is called from two places is otherwise left out of line, and then not vectorised.
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__CUDACC__)
#define LARDER_FLATTEN __attribute__((flatten))
#else
#define LARDER_FLATTEN
#endif
