#pragma once

#include "umiak/kernels/backend.h"
#include "umiak/kernels/cuda/driver.h"

namespace umiak::cuda {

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

/// For kernels that are built on others.
const Backend& kernels();

/// The GPU that this process computes on.
Place here();

/// Must follow every launch.
void finish_launch();

/// What a kernel reads the array by. Throws if that lies elsewhere, which would end the process's
/// use of the GPU.
template <class T = std::byte>
T* pointer(const Array& x) {
  if (!x.place().is_gpu()) {
    Check{"gpu"}.fail(ErrorKind::Runtime, "a kernel was given an array on ", x.place());
  }
  return reinterpret_cast<T*>(driver::address(x.data()));
}

/// Uninitialised and contiguous.
inline Array fresh(const Shape& shape, DType dtype) { return {{shape, dtype}, here()}; }

/// Room for `count` values of any type.
template <class T>
Array room_for(int64_t count) {
  return fresh({count, sizeof(T)}, DType::UInt8);
}

/// Waits for the one element of `x`.
inline Scalar read(const Array& x) { return Scalar::load(to_place(x, {}).data(), x.dtype()); }

/// The bytes of `values`, on the GPU.
template <class T>
Array upload(const std::vector<T>& values) {
  const Array room = room_for<T>(std::ssize(values));
  gpu().upload(reinterpret_cast<const std::byte*>(values.data()), room.data(),
               values.size() * sizeof(T));
  return room;
}

}  // namespace umiak::cuda
