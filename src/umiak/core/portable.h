#pragma once

// For code that nvcc compiles for the GPU and any C++ compiler compiles for the host.

#ifdef __CUDACC__
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#define UMIAK_PORTABLE __host__ __device__
#else
#include <bit>
#include <cmath>
#include <complex>
#define UMIAK_PORTABLE
#endif

namespace umiak {

/// The mathematical functions and the complex numbers that such code can use.
#ifdef __CUDACC__
namespace math = ::cuda::std;
#else
namespace math = ::std;
#endif

}  // namespace umiak
