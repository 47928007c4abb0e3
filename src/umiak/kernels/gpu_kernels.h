#pragma once

// The kernels that only a GPU has. On the CPU, their ops take other roads.

#include "umiak/core/gpu.h"
#include "umiak/kernels/attention.h"
#include "umiak/kernels/backend.h"

namespace umiak {

struct TableKernels;

struct GpuKernels {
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
