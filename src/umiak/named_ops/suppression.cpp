// Operators that choose among boxes that overlap. They choose on the host, for every device.

#include <cmath>

#include "umiak/kernels/host/suppression.h"
#include "umiak/named_ops/boxes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

struct Detection {
  int64_t label;
  double score;
  /// Its row among the boxes of all images.
  int64_t box;
};

using Detections = std::vector<Detection>;

/// One class's boxes in one image. The i-th of them is row `first + i * stride` of all the boxes.
struct Candidates {
  const double* corners;
  std::span<const double> scores;
  int64_t first;
  int64_t stride;
};

/// 8 for the corners of rotated boxes.
int64_t coordinates_of(Op op) {
  const Shape shape = op.dense("BBoxes").shape();
  return shape.rank() == 3 && shape.back() == 8 ? 8 : 4;
}

/// Boxes [images, n, 4] that the classes share, with scores [images, classes, n]; or boxes
/// [n, classes, 4] with scores [n, classes], of which each image has some rows.
class Scored {
 public:
  explicit Scored(Op op) : op_(op), boxes_(op.dense("BBoxes")), width_(coordinates_of(op)) {
    const Tensor scores = op.dense("Scores");
    shares_ = scores.rank() == 3;
    op.check.value(
        shares_ ? agree(boxes_.shape(), {scores.shape(0), scores.shape(2), width_})
                : scores.rank() == 2 && agree(boxes_.shape(), scores.shape().insert(2, width_)),
        "needs boxes [images, n, 4] and scores [images, classes, n], or [n, classes, 4] "
        "and [n, classes], got ",
        boxes_.shape(), " and ", scores.shape());
    if (op.is_rehearsal()) return;
    classes_ = scores.shape(1);
    offsets_ = shares_
                   ? offsets_from(Positions(static_cast<size_t>(scores.shape(0)), scores.shape(2)))
                   : boxes_by_image(op, boxes_);
    corners_ = read_reals(shares_ ? boxes_ : swapaxes(boxes_, 0, 1));
    scores_ = read_reals(swapaxes(scores, 0, 1));
  }

  bool shares_boxes() const { return shares_; }

  /// Rows of a class, a score and a box; where those boxes were; and how many each image has.
  /// `pick` adds the detections of one class, and `arrange` orders those that an image keeps.
  template <class Pick, class Arrange>
  Tensors detect(const Pick& pick, const Arrange& arrange) const {
    if (op_.is_rehearsal()) {
      // A program that asks for the counts has no use for a LoD, and PIR could not hold one.
      const size_t levels = op_.has_output("NmsRoisNum") || op_.has_output("RoisNum") ? 0 : 1;
      return {stand_in({{kUnknown, 2 + width_}, boxes_.dtype()}, levels),
              stand_in({{kUnknown, 1}, DType::Int32}, levels),
              stand_in({{kUnknown}, DType::Int32})};
    }
    const int64_t most = op_.integer("keep_top_k");
    std::vector<double> marks;
    Positions rows;
    Positions counts;
    for (size_t image = 0; image + 1 < offsets_.size(); ++image) {
      Detections found;
      for (int64_t label = 0; label < classes_; ++label) {
        if (label != op_.integer("background_label", 0))
          pick(label, candidates(image, label), found);
      }
      std::ranges::stable_sort(found, std::greater(), &Detection::score);
      if (most >= 0 && most < std::ssize(found)) found.resize(static_cast<size_t>(most));
      arrange(found);
      for (const auto& [label, score, box] : found) {
        marks.insert(marks.end(), {static_cast<double>(label), score});
        rows.push_back(box);
      }
      counts.push_back(std::ssize(found));
    }
    const Tensor out = concat(Tensors{real_tensor(marks, {std::ssize(rows), 2}, boxes_.dtype()),
                                      take_rows(flatten(boxes_.detach(), 0, 1), rows)},
                              1);
    const Lod lod{offsets_from(counts)};
    return {with_lod(out, lod), with_lod(unsqueeze(int32_vector(rows), {1}), lod),
            int32_vector(counts)};
  }

 private:
  Candidates candidates(size_t image, int64_t label) const {
    const int64_t begin = offsets_[image];
    const int64_t at = label * offsets_.back() + begin;
    const std::span scores(scores_.data() + at, static_cast<size_t>(offsets_[image + 1] - begin));
    if (shares_) return {corners_.data() + width_ * begin, scores, begin, 1};
    return {corners_.data() + width_ * at, scores, begin * classes_ + label, classes_};
  }

  Op op_;
  Tensor boxes_;
  int64_t width_;
  bool shares_ = true;
  int64_t classes_ = 0;
  Positions offsets_;
  // Both class by class, where the classes differ.
  std::vector<double> corners_;
  std::vector<double> scores_;
};

host::Suppression suppression_of(Op op) {
  return {op.real("score_threshold"), op.integer("nms_top_k"),      op.real("nms_threshold", 0.3),
          op.real("nms_eta", 1),      !op.flag("normalized", true), coordinates_of(op)};
}

/// By class, and then by falling score or, where each class has its own boxes, by position.
Tensors suppress_by_class(Op op) {
  const Scored scored(op);
  const host::Suppression how = suppression_of(op);
  return scored.detect(
      [&](int64_t label, const Candidates& given, Detections& found) {
        for (const int64_t i : host::suppress(given.corners, given.scores, how))
          found.push_back({label, given.scores.data()[i], given.first + i * given.stride});
      },
      [&](Detections& found) {
        if (!scored.shares_boxes()) std::ranges::sort(found, {}, &Detection::box);
        std::ranges::stable_sort(found, {}, &Detection::label);
      });
}

/// The first operator of the three gives a lone -1 for nothing, and programs know that by its
/// shape.
Tensor suppress_or_mark(Op op) {
  const Tensor rows = suppress_by_class(op)[0];
  return rows.shape(0) == 0 ? with_lod(full({{1, 1}, rows.dtype()}, -1), {{0, 1}}) : rows;
}

/// By falling score.
Tensors matrix_nms(Op op) {
  const host::Suppression how = suppression_of(op);
  host::Fading fading{.least_score = op.real("post_threshold", 0)};
  if (op.flag("use_gaussian", false)) fading.sigma = op.real("gaussian_sigma", 2);
  return Scored(op).detect(
      [&](int64_t label, const Candidates& given, Detections& found) {
        for (const auto& [i, score] : host::fade(given.corners, given.scores, how, fading))
          found.push_back({label, score, given.first + i * given.stride});
      },
      [](Detections& /*found*/) {});
}

/// For boxes that are already in order, the best first.
Positions suppress_ranked(const std::vector<double>& corners, host::Suppression how) {
  how.least_score = -1;
  return host::suppress(corners.data(), std::vector<double>(corners.size() / 4), how);
}

Tensor suppress_in_order(Op op) {
  const Tensor boxes = op.dense("Boxes");
  op.check.value(agree(boxes.shape(), {kUnknown, 4}), "needs boxes [n, 4], got ", boxes.shape());
  if (op.is_rehearsal()) return stand_in({{kUnknown}, DType::Int64});
  return integer_vector(suppress_ranked(read_reals(boxes), {.overlap = op.real("iou_threshold")}));
}

/// One image's proposals and their scores, from a row of each argument for each anchor. There is
/// always one, if only of zeros.
std::pair<Tensor, Tensor> propose_in(Op op, const Tensor& scores, const Tensor& deltas,
                                     const Tensor& extent) {
  const double edge = op.flag("pixel_offset", true) ? 1 : 0;
  const int64_t limit = op.integer("pre_nms_topN");
  const Ranked best = topk(scores, limit > 0 ? std::min(limit, scores.size()) : scores.size());
  const auto chosen = [&](const Tensor& x) {
    return gather(reshape(x, {scores.size(), 4}), best.indices);
  };
  Tensors moves = split(chosen(deltas) * chosen(op.dense("Variances")), 2, 1);
  // No anchor of 16 pixels grows past 1,000.
  moves[1] = minimum(moves[1], std::log(1000.0 / 16));
  const Tensor boxes =
      maximum(minimum(move_boxes(chosen(op.dense("Anchors")), concat(moves, 1), edge),
                      tile(extent - edge, {2})),
              0);

  const std::vector<double> all = read_reals(boxes);
  const double least = std::max(op.real("min_size"), 1.0);
  Positions large;
  std::vector<double> corners;
  for (int64_t i = 0; i < boxes.shape(0); ++i) {
    const double* box = all.data() + 4 * i;
    if (!(box[2] - box[0] + edge >= least && box[3] - box[1] + edge >= least)) continue;
    large.push_back(i);
    corners.insert(corners.end(), box, box + 4);
  }
  if (large.empty()) return {zeros({{1, 4}, scores.dtype()}), zeros({{1}, scores.dtype()})};
  if (const double overlap = op.real("nms_thresh"); overlap > 0) {
    Positions kept = suppress_ranked(
        corners, {.overlap = overlap, .decay = op.real("eta", 1), .in_pixels = edge > 0});
    const int64_t most = op.integer("post_nms_topN");
    if (most > 0 && most < std::ssize(kept)) kept.resize(static_cast<size_t>(most));
    for (int64_t& i : kept) i = large.data()[i];
    large = std::move(kept);
  }
  return {take_rows(boxes, large), take_rows(best.values, large)};
}

Tensors propose(Op op) {
  const Tensor scores = op.dense("Scores").detach();
  const Tensor deltas = op.dense("BboxDeltas").detach();
  const Tensor extents = op.dense("ImShape");
  op.check.value(
      scores.rank() == 4 &&
          agree(deltas.shape(), scores.shape().replace(1, element_count({4, scores.shape(1)}))) &&
          agree(extents.shape(), {scores.shape(0), 2}),
      "needs scores [images, anchors, h, w], four times as many deltas and a size for "
      "each image, got ",
      scores.shape(), ", ", deltas.shape(), " and ", extents.shape());
  if (op.is_rehearsal()) {
    const size_t levels = op.has_output("RpnRoisNum") ? 0 : 1;
    return {stand_in({{kUnknown, 4}, scores.dtype()}, levels),
            stand_in({{kUnknown, 1}, scores.dtype()}, levels),
            stand_in({{scores.shape(0)}, DType::Int32})};
  }
  Tensors boxes;
  Tensors chances;
  Positions counts;
  for (int64_t image = 0; image < scores.shape(0); ++image) {
    const auto own = [&](const Tensor& x) {
      return flatten(moveaxis(narrow(x, 0, image, 1), {1}, {-1}));
    };
    const auto [found, marks] = propose_in(op, own(scores), own(deltas), flip(own(extents), {0}));
    boxes.push_back(found);
    chances.push_back(unsqueeze(marks, {1}));
    counts.push_back(found.shape(0));
  }
  const Lod lod{offsets_from(counts)};
  return {with_lod(concat(boxes, 0), lod), with_lod(concat(chances, 0), lod), int32_vector(counts)};
}

}  // namespace

void register_suppression() {
  constexpr LodRule kOwn = LodRule::Own;
  const Names greedy =
      "background_label score_threshold nms_top_k nms_threshold nms_eta keep_top_k normalized";
  register_operator({"multiclass_nms", "BBoxes Scores", "Out", greedy, suppress_or_mark, kOwn});
  for (const std::string_view type : {"multiclass_nms2", "multiclass_nms3"}) {
    register_operator(
        {type, "BBoxes Scores RoisNum", "Out Index NmsRoisNum", greedy, suppress_by_class, kOwn});
  }
  register_operator({"matrix_nms", "BBoxes Scores", "Out Index RoisNum",
                     "background_label score_threshold nms_top_k keep_top_k normalized "
                     "post_threshold use_gaussian gaussian_sigma",
                     matrix_nms, kOwn});
  register_operator(
      {"nms", "Boxes", "KeepBoxesIdxs", "iou_threshold", suppress_in_order, LodRule::None});
  register_operator({"generate_proposals_v2", "Scores BboxDeltas ImShape Anchors Variances",
                     "RpnRois RpnRoiProbs RpnRoisNum",
                     "pre_nms_topN post_nms_topN nms_thresh min_size eta pixel_offset", propose,
                     kOwn});
}

}  // namespace umiak::operators
