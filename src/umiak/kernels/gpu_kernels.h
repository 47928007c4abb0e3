#pragma once

// The kernels that only a GPU has. On the CPU, their ops take other roads.

#include <functional>

#include "umiak/core/gpu.h"
#include "umiak/kernels/attention.h"
#include "umiak/kernels/backend.h"

namespace umiak {

struct TableKernels;

/// One call of an op's `run` within a fused region.
struct FusedOp {
  const std::function<void(const Backend&, std::span<const Array>, const Array& out)>* run;
  /// One that is deferred is an earlier op's `out`, contiguous and not broadcast.
  std::vector<Array> inputs;
  /// Deferred, but for the last op's.
  Array out;
  /// If it has data, it is given the values of a deferred `out`.
  Array stored;
};

struct GpuKernels {
  Kernel<bool()> can_fuse{"can_fuse"};

  /// Returns what launches the ops as one kernel; or nothing if they cannot be that, or had better
  /// not. A lookup gives zeros for a bad index, and leaves the error to its caller.
  Kernel<std::function<void()>(std::span<const FusedOp> ops)> fuse{"fuse"};

  /// Whether `attend`, and `attend_grad` if that is wanted, can take 16-bit inputs of these shapes.
  Kernel<bool(const FusedAttention& how, const AttentionArrays& arrays, bool with_grad)> can_attend{
      "can_attend"};

  Kernel<void(const FusedAttention& how, const AttentionArrays& arrays)> attend{"attend"};

  /// Given the arrays as `attend` left them, and the gradient of `out`.
  Kernel<void(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
              const AttentionGrads& out)>
      attend_grad{"attend_grad"};

  /// The gradient of `max_pool`'s input, in the layout of `positions`. Along an axis, neither end
  /// of the intervals ever moves back.
  Kernel<void(const Array& grad, const Array& positions, std::span<const Intervals> axes,
              const Array& out)>
      max_pool_grad{"max_pool_grad"};

  /// As `merge_rows`, but all slots stay, so that the host need not wait for a count. A row's sum
  /// is in its first slot, and its others are zero.
  Kernel<SelectedRows(const SelectedRows& x)> pool_rows{"pool_rows"};

  Kernel<const TableKernels&()> tables{"tables"};
};

/// What the CUDA library gives when it is loaded.
struct GpuBackend : Gpu, Backend, GpuKernels {};

inline const GpuKernels& gpu_kernels() { return static_cast<const GpuBackend&>(gpu()); }

}  // namespace umiak
