// Operators that turn a network's numbers into boxes, and back.

#include "umiak/named_ops/boxes.h"

#include "umiak/kernels/backend.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// The two halves of the last axis: two corners, or a centre and a size.
std::pair<Tensor, Tensor> halves(const Tensor& boxes) {
  return {narrow(boxes, -1, 0, 2), narrow(boxes, -1, 2, 2)};
}

Tensor code_boxes(Op op) {
  const Tensor target = op.dense("TargetBox");
  const bool decodes = choice(op, "code_type", "encode_center_size decode_center_size") == 1;
  Tensor priors = op.dense("PriorBox");
  op.check.value(agree(priors.shape(), {kUnknown, 4}) && target.rank() == (decodes ? 3 : 2) &&
                     agree(target.shape().back(), 4),
                 "cannot code shape ", target.shape(), " by priors of shape ", priors.shape());
  const double edge = op.flag("box_normalized", true) ? 0 : 1;
  Tensor variances = op.optional("PriorBoxVar");
  if (!variances.defined()) {
    const std::vector<double> given =
        op.has_attribute("variance") ? op.reals("variance") : std::vector<double>();
    variances =
        given.empty() ? ones({{1, 4}, target.dtype()}) : real_tensor(given, {1, 4}, target.dtype());
  }
  if (decodes) {
    const int64_t across = op.check.axis(op.integer("axis", 0), 2);
    return move_boxes(unsqueeze(priors, {across}), target * unsqueeze(variances, {across}), edge);
  }
  const auto [low, high] = halves(priors);
  const auto [from, to] = halves(unsqueeze(target, {1}));
  const Tensor size = high - low + edge;
  return concat(Tensors{((from + to) / 2 - (low + size / 2)) / size,
                        log(abs((to - from + edge) / size))},
                2) /
         variances;
}

/// X has, for each anchor, a box, a confidence and the classes' logits. With `iou_aware`, one more
/// channel for each anchor comes before all those.
Tensors decode_yolo(Op op) {
  const Tensor x = op.dense("X");
  const std::vector<double> anchors = op.reals("anchors");
  const int64_t count = std::ssize(anchors) / 2;
  const int64_t classes = op.integer("class_num");
  const int64_t leading = op.flag("iou_aware", false) ? count : 0;
  op.check.value(x.rank() == 4 && classes > 0 && classes <= INT32_MAX &&
                     agree(x.shape(1), leading + count * (5 + classes)),
                 "shape ", x.shape(), " does not hold ", count, " anchors of ", classes,
                 " classes");
  const int64_t images = x.shape(0);
  const int64_t height = x.shape(2);
  const int64_t width = x.shape(3);
  if (op.is_rehearsal()) {
    const int64_t boxes = element_count({count, height, width});
    return {stand_in({{images, boxes, 4}, x.dtype()}),
            stand_in({{images, boxes, classes}, x.dtype()})};
  }
  const Tensor cells = moveaxis(reshape(narrow(x, 1, leading, x.shape(1) - leading),
                                        {images, count, 5 + classes, height, width}),
                                {2}, {4});
  Tensor confidence = sigmoid(narrow(cells, 4, 4, 1));
  if (leading > 0) {
    const double share = op.real("iou_aware_factor", 0.5);
    confidence =
        pow(confidence, 1 - share) * pow(sigmoid(unsqueeze(narrow(x, 1, 0, count), {4})), share);
  }

  const Tensor image =
      reshape(cast(flip(op.dense("ImgSize"), {1}), x.dtype()), {images, 1, 1, 1, 2});
  const Tensor cell =
      image / real_tensor(std::array{static_cast<double>(width), static_cast<double>(height)}, {2},
                          x.dtype());
  const Tensors grid =
      meshgrid(Tensors{arange(0, height, 1, x.dtype()), arange(0, width, 1, x.dtype())});
  const double stretch = op.real("scale_x_y", 1);
  const auto [shift, growth] = halves(cells);
  const Tensor centre =
      (stack(Tensors{grid[1], grid[0]}, 2) + sigmoid(shift) * stretch - (stretch - 1) / 2) * cell;
  const Tensor reach = exp(growth) * real_tensor(anchors, {count, 1, 1, 2}, x.dtype()) * cell /
                       (2 * op.real("downsample_ratio", 32));
  Tensors corners{centre - reach, centre + reach};
  if (op.flag("clip_bbox", true))
    corners = {maximum(corners[0], 0), minimum(corners[1], image - 1)};

  const Tensor is_faint = less_than(confidence, op.real("conf_thresh", 0.01));
  return {flatten(where(is_faint, 0, concat(corners, 4)), 1, 3),
          flatten(where(is_faint, 0, confidence * sigmoid(narrow(cells, 4, 5, classes))), 1, 3)};
}

}  // namespace

std::vector<double> read_reals(const Tensor& x) {
  const Array values = on_host(x.array(), DType::Float64);
  return {values.data<double>(), values.data<double>() + values.size()};
}

Tensor real_tensor(std::span<const double> values, const Shape& shape, DType dtype) {
  const Array copy({{std::ssize(values)}, DType::Float64}, Place{});
  std::ranges::copy(values, copy.data<double>());
  return reshape(cast(Tensor(to_place(copy, default_place())), dtype), shape);
}

Tensor int32_vector(const Positions& values) { return cast(integer_vector(values), DType::Int32); }

Positions boxes_by_image(Op op, const Tensor& boxes) {
  if (!op.has_input("RoisNum"))
    return boxes.lod() ? boxes.lod()->back() : Positions{0, boxes.shape(0)};
  const Positions counts = read_integers(op.check, op.dense("RoisNum"));
  for (const int64_t count : counts) {
    op.check.value(count >= 0 && count <= boxes.shape(0), "an image cannot have ", count, " of ",
                   boxes.shape(0), " boxes");
  }
  Positions offsets = offsets_from(counts);
  op.check.value(offsets.back() == boxes.shape(0), "RoisNum counts ", offsets.back(), " of ",
                 boxes.shape(0), " boxes");
  return offsets;
}

Tensor move_boxes(const Tensor& boxes, const Tensor& deltas, double edge) {
  const auto [low, high] = halves(boxes);
  const auto [shift, growth] = halves(deltas);
  const Tensor size = high - low + edge;
  const Tensor centre = shift * size + (low + size / 2);
  const Tensor reach = exp(growth) * size / 2;
  return concat(Tensors{centre - reach, centre + reach - edge}, -1);
}

void register_boxes() {
  register_operator({"box_coder", "TargetBox PriorBox PriorBoxVar", "OutputBox",
                     "code_type box_normalized axis variance", code_boxes});
  register_operator({"yolo_box", "X ImgSize", "Boxes Scores",
                     "anchors class_num conf_thresh downsample_ratio clip_bbox scale_x_y iou_aware "
                     "iou_aware_factor",
                     decode_yolo, LodRule::None});
}

}  // namespace umiak::operators
