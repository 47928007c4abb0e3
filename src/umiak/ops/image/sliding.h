#pragma once

// What the ops on images share: the order of an image's axes, and the windows that slide over it.
// An image has a batch axis, a channel axis, and one to three spatial axes.

#include "umiak/dispatch/recorder.h"
#include "umiak/kernels/convolution.h"

namespace umiak {

UMIAK_FIELDS_OF(Sliding, size, stride, dilation, before)

struct ImageFormat {
  /// The number of spatial axes.
  int rank = 2;
  bool channels_last = false;
  UMIAK_FIELDS(rank, channels_last)

  int first_axis() const { return channels_last ? 1 : 2; }
  int64_t channels(const Tensor& x) const { return x.shape(channels_last ? rank + 1 : 1); }

  /// The sizes of the spatial axes. Throws if `x` has another rank.
  Shape sizes(const Check& check, const Tensor& x) const;
  Shape shape(int64_t batch, int64_t channels, const Shape& sizes) const;

  /// A view of `x` as [batch, channels, ...], and the way back, which ends contiguous.
  Tensor channels_first(const Tensor& x) const;
  Tensor restore(const Tensor& x) const;
};

/// `values`, which are one for all `rank` axes or one for each. Throws unless they are at least
/// `least` and at most 2^24, which keeps every product of two in range.
Dims per_axis(const Check& check, std::string_view what, const Dims& values, int rank,
              int64_t least);

/// Windows whose number and padding wait for an image's sizes.
struct Windows : Sliding {
  Dims after;
  /// Pads so that a window starts at every stride of the image, with any odd place at the end.
  bool same = false;
  /// Counts a last window that hangs over the padding.
  bool ceil = false;
  UMIAK_FIELDS_AFTER(Sliding, after, same, ceil)

  /// With an entry for each axis in each list, all of them checked.
  Windows checked(const Check& check, int rank) const;

  /// With the padding that `same` means for these sizes.
  Windows fitted(const Shape& sizes) const;

  /// How many there are along each axis. Throws if there is none.
  Shape counts(const Check& check, const Shape& sizes) const;

  /// The sizes of the smallest image that has that many.
  Shape reach(const Check& check, const Shape& counts) const;
};

}  // namespace umiak
