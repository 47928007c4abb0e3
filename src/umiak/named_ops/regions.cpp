// Operators that take the features inside boxes, and that share boxes among feature maps.

#include <cmath>

#include "umiak/named_ops/boxes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/image/resample.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// Far outside any feature map, and near enough that a bin's samples can be listed.
constexpr float kFarthest = 1 << 20;

/// A box along one axis of a feature map, and the bins into which it is cut. As in Paddle, which
/// pixels those cover follows from rounding in float32.
struct Span {
  float begin;
  float end;
  int64_t bins;
  /// Of the feature map.
  int64_t size;
};

/// Calls `pool` with each box's image, as [1, channels, height, width], and its two spans.
template <class Pool>
Tensor pool_regions(Op op, const Pool& pool) {
  const Tensor x = op.dense("X");
  const Tensor boxes = op.dense("ROIs");
  const Shape sizes = ImageFormat().sizes(op.check, x);
  const Dims bins = per_axis(op.check, "the pooled size",
                             {op.integer("pooled_height", 1), op.integer("pooled_width", 1)}, 2, 1);
  op.check.value(agree(boxes.shape(), {kUnknown, 4}) && !sizes.contains(0),
                 "needs pixels and boxes [n, 4], got ", x.shape(), " and ", boxes.shape());
  const Shape shape = bins.splice(0, 0, {boxes.shape(0), x.shape(1)});
  if (op.is_rehearsal()) return stand_in({shape, x.dtype()});
  if (boxes.size() == 0) return zeros({shape, x.dtype()});
  const Positions offsets = boxes_by_image(op, boxes);
  op.check.value(std::ssize(offsets) == x.shape(0) + 1, "got boxes for ", offsets.size() - 1,
                 " of ", x.shape(0), " images");
  const std::vector<double> corners = read_reals(boxes);
  const auto scale = static_cast<float>(op.real("spatial_scale", 1));
  Tensors pooled;
  for (const int64_t image : owners_of(offsets)) {
    const auto corner = [&](size_t i) {
      const float place = static_cast<float>(corners[4 * pooled.size() + i]) * scale;
      op.check.value(std::abs(place) <= kFarthest, "box ", pooled.size(), " has a corner at ",
                     place);
      return place;
    };
    pooled.push_back(
        pool(narrow(x, 0, image, 1), std::array{Span{corner(1), corner(3), bins[0], sizes[0]},
                                                Span{corner(0), corner(2), bins[1], sizes[1]}}));
  }
  return concat(pooled, 0);
}

/// Each bin is the mean of evenly spaced samples, each of which lies between two pixels.
Filter sampling_filter(Op op, const Span& span) {
  const bool is_aligned = op.flag("aligned", false);
  const float shift = is_aligned ? 0.5F : 0;
  const float begin = span.begin - shift;
  const float length = span.end - shift - begin;
  const float bin = (is_aligned ? length : std::max(length, 1.0F)) / static_cast<float>(span.bins);
  const int64_t asked = op.integer("sampling_ratio", -1);
  const float samples = asked > 0 ? std::min(static_cast<float>(asked), kFarthest) : std::ceil(bin);
  Filter filter;
  for (int64_t i = 0; i < span.bins; ++i) {
    for (int64_t n = 0; static_cast<float>(n) < samples; ++n) {
      const float place =
          begin + bin * (static_cast<float>(i) + (static_cast<float>(n) + 0.5F) / samples);
      if (place < -1 || place > static_cast<float>(span.size)) continue;
      const double inside = std::clamp<double>(place, 0, static_cast<double>(span.size - 1));
      const auto below = static_cast<int64_t>(inside);
      const double share = inside - static_cast<double>(below);
      filter.taps.push_back({below, (1 - share) / samples});
      if (share > 0) filter.taps.push_back({below + 1, share / samples});
    }
    filter.end_row();
  }
  return filter;
}

Tensor align_regions(Op op) {
  return pool_regions(op, [&](Tensor image, const std::array<Span, 2>& spans) {
    std::vector<Filter> filters;
    for (int axis = 2; const Span& span : spans) {
      Filter& filter = filters.emplace_back(sampling_filter(op, span));
      if (filter.taps.empty())
        return zeros({{1, image.shape(1), spans[0].bins, spans[1].bins}, image.dtype()});
      // Only the pixels that the box touches are filtered.
      const auto [first, last] = std::ranges::minmax(filter.taps, {}, &Tap::position);
      for (Tap& tap : filter.taps) tap.position -= first.position;
      image = narrow(image, axis++, first.position, last.position - first.position + 1);
    }
    return resample(op.check, image, {}, std::move(filters));
  });
}

/// The largest of the whole pixels in each bin of an axis, or zero for a bin outside the image.
Tensor largest_in_bins(const Tensor& x, int axis, const Span& span) {
  const float begin = std::round(span.begin);
  const float bin =
      std::max(std::round(span.end) - begin + 1, 1.0F) / static_cast<float>(span.bins);
  const auto inside = [&](float place) {
    return std::clamp<int64_t>(static_cast<int64_t>(begin + place), 0, span.size);
  };
  Tensors bins;
  for (int64_t i = 0; i < span.bins; ++i) {
    const int64_t first = inside(std::floor(static_cast<float>(i) * bin));
    const int64_t count = inside(std::ceil(static_cast<float>(i + 1) * bin)) - first;
    bins.push_back(count > 0 ? max(narrow(x, axis, first, count), {axis}, true)
                             : zeros({x.shape().replace(axis, 1), x.dtype()}));
  }
  return concat(bins, axis);
}

Tensor pool_maxima(Op op) {
  return pool_regions(op, [](const Tensor& image, const std::array<Span, 2>& spans) {
    return largest_in_bins(largest_in_bins(image, 2, spans[0]), 3, spans[1]);
  });
}

void describe_levels(OperatorContext& op, const Tensor& boxes, int64_t levels) {
  Tensors parts;
  Tensors numbers;
  for (int64_t i = 0; i < levels; ++i) {
    parts.push_back(some_rows_of(boxes, op.has_output("MultiLevelRoIsNum") ? 0 : 1));
    numbers.push_back(stand_in({{kUnknown}, DType::Int32}));
  }
  op.set_outputs("MultiFpnRois", parts);
  op.set_output("RestoreIndex", stand_in({{boxes.shape(0), 1}, DType::Int32}));
  if (op.has_output("MultiLevelRoIsNum")) op.set_outputs("MultiLevelRoIsNum", numbers);
}

/// A box twice as large goes one level higher. RestoreIndex has each box's row among all levels'.
void distribute(OperatorContext& op) {
  constexpr int64_t kHighestLevel = 64;
  const Tensor boxes = op.dense("FpnRois");
  const int64_t lowest = op.integer("min_level");
  const int64_t highest = op.integer("max_level");
  op.check.value(agree(boxes.shape(), {kUnknown, 4}), "needs boxes [n, 4], got ", boxes.shape());
  op.check.value(lowest >= 0 && lowest <= highest && highest <= kHighestLevel,
                 "there are no levels from ", lowest, " to ", highest);
  if (op.is_rehearsal()) return describe_levels(op, boxes, highest - lowest + 1);
  const Positions offsets = boxes_by_image(op, boxes);
  const std::vector<double> corners = read_reals(boxes);
  const double edge = op.flag("pixel_offset", true) ? 1 : 0;
  std::vector<Positions> rows(static_cast<size_t>(highest - lowest + 1));
  std::vector<Positions> counts(rows.size(), Positions(offsets.size() - 1));
  for (int64_t row = 0; const int64_t image : owners_of(offsets)) {
    const double* box = corners.data() + 4 * row;
    const double area = box[2] >= box[0] && box[3] >= box[1]
                            ? (box[2] - box[0] + edge) * (box[3] - box[1] + edge)
                            : 0;
    const double level = std::floor(std::log2(std::sqrt(area) / op.real("refer_scale") + 1e-6) +
                                    op.real("refer_level"));
    const auto at =
        static_cast<size_t>(std::clamp(Scalar(level).integer(), lowest, highest) - lowest);
    rows[at].push_back(row++);
    ++counts[at].data()[image];
  }
  Tensors parts;
  Tensors numbers;
  Positions places(static_cast<size_t>(boxes.shape(0)));
  for (int64_t place = 0; const Positions& own : rows) {
    for (const int64_t row : own) places.data()[row] = place++;
    numbers.push_back(int32_vector(counts[parts.size()]));
    parts.push_back(with_lod(take_rows(boxes, own), {offsets_from(counts[parts.size()])}));
  }
  op.set_outputs("MultiFpnRois", parts);
  op.set_output("RestoreIndex", unsqueeze(int32_vector(places), {1}));
  if (op.has_output("MultiLevelRoIsNum")) op.set_outputs("MultiLevelRoIsNum", numbers);
}

}  // namespace

void register_regions() {
  register_operator({"roi_align", "ROIs X RoisNum", "Out",
                     "pooled_height pooled_width spatial_scale sampling_ratio aligned",
                     align_regions});
  register_operator({"roi_pool", "ROIs X RoisNum", "Out",
                     "pooled_height pooled_width spatial_scale", pool_maxima});
  register_operator({"distribute_fpn_proposals", "FpnRois RoisNum",
                     "MultiFpnRois RestoreIndex MultiLevelRoIsNum",
                     "min_level max_level refer_level refer_scale pixel_offset", distribute});
}

}  // namespace umiak::operators
