#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct OneHot {
  static constexpr std::string_view name = "one_hot";
  static constexpr bool keeps_lod = true;
  int64_t num_classes;
  UMIAK_FIELDS(num_classes)

  Spec infer(const Tensor& labels) const {
    const Check check{name};
    check_index_dtype(check, labels);
    check.value(num_classes > 0 || num_classes == kUnknown,
                "needs a positive number of classes, got ", num_classes);
    return {labels.shape().insert(labels.rank(), num_classes), DType::Float32};
  }

  Tensor expand(const Tensor& labels) const {
    // The bound keeps the sum from overflowing. A depth that large is refused when it is allocated.
    const int64_t depth = num_classes == kUnknown
                              ? std::min(max(labels).item().integer(), INT64_MAX - 1) + 1
                              : num_classes;
    const Shape shape = labels.shape().insert(labels.rank(), 1);
    return sum_at(
        {name, 0, ErrorKind::Value, false, labels.rank()}, shape.replace(labels.rank(), depth),
        along_axis(unsqueeze(labels, {-1}), labels.rank(), shape), ones({{}, DType::Float32}));
  }
};

}  // namespace

Tensor one_hot(const Tensor& labels, int64_t classes) { return call(OneHot{classes}, labels); }

}  // namespace umiak
