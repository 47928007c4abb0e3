#pragma once

#include "umiak/kernels/copy.h"

namespace umiak {

struct ActivationKernels;
struct ConvolutionKernels;
struct ElementwiseKernels;
struct FftKernels;
struct IndexingKernels;
struct LinalgKernels;
struct MatmulKernels;
struct NormKernels;
struct NormalizationKernels;
struct OptimizerKernels;
struct PoolingKernels;
struct RandomKernels;
struct RecurrentKernels;
struct ReductionKernels;
struct SoftmaxKernels;
struct SortingKernels;
struct SparseKernels;

namespace cpu {

// Each family's file enters its kernels in the table.
void install(ActivationKernels& table);
void install(ConvolutionKernels& table);
void install(CopyKernels& table);
void install(ElementwiseKernels& table);
void install(FftKernels& table);
void install(IndexingKernels& table);
void install(LinalgKernels& table);
void install(MatmulKernels& table);
void install(NormKernels& table);
void install(NormalizationKernels& table);
void install(OptimizerKernels& table);
void install(PoolingKernels& table);
void install(RandomKernels& table);
void install(RecurrentKernels& table);
void install(ReductionKernels& table);
void install(SoftmaxKernels& table);
void install(SortingKernels& table);
void install(SparseKernels& table);

/// For kernels that need an operand contiguous or in another dtype.
const CopyKernels& copies();

}  // namespace cpu
}  // namespace umiak
