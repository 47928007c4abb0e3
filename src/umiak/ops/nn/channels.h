#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Where a batch has its channels: after the samples' axis, or at the end.
enum class Channels : uint8_t { First, Last };

inline std::string_view name_of(Channels which) {
  return std::array{"NCHW", "NHWC"}[static_cast<size_t>(which)];
}

/// What one of Paddle's data formats, such as "NCHW", says.
inline Channels parse_channels(const Check& check, std::string_view format) {
  if (format == "NLC" || format == "NHWC" || format == "NDHWC") return Channels::Last;
  check.value(format == "NC" || format == "NCL" || format == "NCHW" || format == "NCDHW",
              "data_format must be NC, NCL, NCHW, NCDHW, NLC, NHWC or NDHWC, got '", format, "'");
  return Channels::First;
}

inline int channel_axis(const Check& check, const Tensor& x, Channels channels) {
  check.value(x.rank() >= 2, "needs axes for samples and channels, got shape ", x.shape());
  return channels == Channels::First ? 1 : x.rank() - 1;
}

/// The shape in which a vector broadcasts along one axis of `x`.
inline Shape shape_along(const Tensor& x, int axis) {
  return Shape::filled(x.rank(), 1).replace(axis, x.shape(axis));
}

}  // namespace umiak
