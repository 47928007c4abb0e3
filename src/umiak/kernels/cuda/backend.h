#pragma once

#include "umiak/kernels/cuda/driver.h"
#include "umiak/kernels/gpu_kernels.h"

namespace umiak::cuda {

// Each family's file enters its kernels in the table.
void install(ActivationKernels& table);
void install(ConvolutionKernels& table);
void install(CopyKernels& table);
void install(ElementwiseKernels& table);
void install(FftKernels& table);
void install(GpuKernels& table);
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

const GpuSettings& settings();

/// The GPU that this process computes on.
Place here();

/// Must follow every launch.
void finish_launch();

/// What a kernel on the current stream reads the array by. Throws if that lies elsewhere, which
/// would end the process's use of the GPU.
template <class T = std::byte>
T* pointer(const Array& x) {
  if (!x.place().is_gpu()) {
    Check{"gpu"}.fail(ErrorKind::Runtime, "a kernel was given an array on ", x.place());
  }
  x.storage()->use_on(driver::current_stream);
  return reinterpret_cast<T*>(driver::address(x.data()));
}

/// Uninitialised and contiguous.
inline Array fresh(const Shape& shape, DType dtype) { return {{shape, dtype}, here()}; }

/// Whether it starts where the widest access, of 16 bytes, may.
inline bool is_aligned(const Array& x) { return reinterpret_cast<uintptr_t>(x.data()) % 16 == 0; }

/// `x` itself if it is contiguous and aligned, and otherwise a copy that is.
inline Array dense_and_aligned(const Array& x) {
  return x.is_contiguous() && is_aligned(x) ? x : kernels().copy_of(x);
}

/// Room for `count` values of any type.
template <class T>
Array room_for(int64_t count) {
  return fresh({count, sizeof(T)}, DType::UInt8);
}

/// Waits for the elements of a contiguous array of T.
template <class T>
std::vector<T> download(const Array& x) {
  std::vector<T> values(static_cast<size_t>(x.size()));
  gpu().download(x.data(), reinterpret_cast<std::byte*>(values.data()), values.size() * sizeof(T));
  return values;
}

/// Waits for the last element of an int64 vector that is not empty.
inline int64_t last_of(const Array& x) { return download<int64_t>(x.select(0, x.size() - 1))[0]; }

/// Waits for the Min or Max of an int64 vector.
inline int64_t extreme_of(Reduction kind, const Array& x) {
  const Array result = fresh({1}, DType::Int64);
  kernels().reduce(kind, x, {0}, result);
  return last_of(result);
}

/// The bytes of `values`, on the GPU.
template <class T>
Array upload(const std::vector<T>& values) {
  const Array room = room_for<T>(std::ssize(values));
  gpu().upload(reinterpret_cast<const std::byte*>(values.data()), room.data(),
               values.size() * sizeof(T));
  return room;
}

}  // namespace umiak::cuda
