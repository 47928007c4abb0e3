#include "umiak/ops/image/sliding.h"

#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

constexpr int64_t kLargest = 1 << 24;

}  // namespace

Shape ImageFormat::sizes(const Check& check, const Tensor& x) const {
  check.value(x.rank() == rank + 2, "needs an input of rank ", rank + 2, ", got shape ", x.shape());
  return x.shape().slice(first_axis(), first_axis() + rank);
}

Shape ImageFormat::shape(int64_t batch, int64_t channels, const Shape& sizes) const {
  return sizes.insert(channels_last ? rank : 0, channels).insert(0, batch);
}

Tensor ImageFormat::channels_first(const Tensor& x) const {
  return channels_last ? moveaxis(x, {-1}, {1}) : x;
}

Tensor ImageFormat::restore(const Tensor& x) const {
  if (!channels_last && x.has_hidden_layout()) return x;
  return contiguous(channels_last ? moveaxis(x, {1}, {-1}) : x);
}

Dims per_axis(const Check& check, std::string_view what, const Dims& values, int rank,
              int64_t least) {
  check.value(values.rank() == 1 || values.rank() == rank, what,
              " needs one number or one for each of ", rank, " axes, got ", values);
  for (const int64_t value : values) {
    check.value(value >= least && value <= kLargest, what, " must be from ", least, " to ",
                kLargest, ", got ", values);
  }
  return values.rank() == rank ? values : Dims::filled(rank, values[0]);
}

Windows Windows::checked(const Check& check, int rank) const {
  return {
      {per_axis(check, "the kernel's size", size, rank, 1),
       per_axis(check, "stride", stride, rank, 1), per_axis(check, "dilation", dilation, rank, 1),
       per_axis(check, "padding", before, rank, 0)},
      per_axis(check, "padding", after, rank, 0),
      same,
      ceil};
}

Windows Windows::fitted(const Shape& sizes) const {
  Windows fit = *this;
  fit.same = false;
  for (int axis = 0; same && axis < sizes.rank(); ++axis) {
    const int64_t last = (sizes[axis] - 1) / stride[axis] * stride[axis];
    const int64_t total = std::max<int64_t>(last + size[axis] - sizes[axis], 0);
    fit.before[axis] = total / 2;
    fit.after[axis] = total - total / 2;
    // Paddle's networks were trained without the dilation that they state beside "SAME".
    fit.dilation[axis] = 1;
  }
  return fit;
}

Shape Windows::counts(const Check& check, const Shape& sizes) const {
  const Windows fit = fitted(sizes);
  Shape counts = sizes;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] == kUnknown) continue;
    // The quotient rounds towards zero, as Paddle's does: a window may be nearly a stride too
    // large.
    const int64_t room = sizes[axis] + fit.before[axis] + fit.after[axis] - fit.extent(axis);
    counts[axis] = (room + (ceil ? stride[axis] - 1 : 0)) / stride[axis] + 1;
    check.value(counts[axis] > 0, "a kernel of size ", size, " does not fit in an input of size ",
                sizes, " with its padding");
  }
  return counts;
}

Shape Windows::reach(const Check& check, const Shape& counts) const {
  const Windows fit = fitted(counts);
  Shape sizes = counts;
  for (int axis = 0; axis < counts.rank(); ++axis) {
    if (counts[axis] == kUnknown) continue;
    const int64_t padding = fit.before[axis] + fit.after[axis];
    sizes[axis] =
        element_count({counts[axis], stride[axis]}) - stride[axis] + fit.extent(axis) - padding;
    check.value(counts[axis] > 0 && sizes[axis] > 0, "an input of size ", counts,
                " leaves no output inside the padding");
  }
  return sizes;
}

}  // namespace umiak
