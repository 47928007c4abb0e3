#pragma once

#include "umiak/kernels/activation.h"
#include "umiak/kernels/convolution.h"
#include "umiak/kernels/copy.h"
#include "umiak/kernels/elementwise.h"
#include "umiak/kernels/fft.h"
#include "umiak/kernels/indexing.h"
#include "umiak/kernels/linalg.h"
#include "umiak/kernels/matmul.h"
#include "umiak/kernels/norm.h"
#include "umiak/kernels/normalization.h"
#include "umiak/kernels/optimizer.h"
#include "umiak/kernels/pooling.h"
#include "umiak/kernels/random.h"
#include "umiak/kernels/recurrent.h"
#include "umiak/kernels/reduction.h"
#include "umiak/kernels/softmax.h"
#include "umiak/kernels/sorting.h"
#include "umiak/kernels/sparse.h"

namespace umiak {

/// The kernels of one kind of device.
struct Backend : ActivationKernels,
                 ConvolutionKernels,
                 CopyKernels,
                 ElementwiseKernels,
                 FftKernels,
                 IndexingKernels,
                 LinalgKernels,
                 MatmulKernels,
                 NormKernels,
                 NormalizationKernels,
                 OptimizerKernels,
                 PoolingKernels,
                 RandomKernels,
                 RecurrentKernels,
                 ReductionKernels,
                 SoftmaxKernels,
                 SortingKernels,
                 SparseKernels {};

/// Throws if no backend for `place` is installed.
const Backend& backend_for(Place place);

/// `x` itself if it lies on `place`, and otherwise a contiguous copy there.
Array to_place(const Array& x, Place place);

/// `x` as a contiguous array of `dtype` on the CPU.
Array on_host(const Array& x, DType dtype);

/// The names of the kernels that `backend` lacks.
std::vector<std::string_view> missing_kernels(const Backend& backend);

}  // namespace umiak
