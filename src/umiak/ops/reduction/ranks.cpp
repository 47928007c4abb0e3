#include "umiak/ops/reduction/ranks.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct SearchSorted {
  static constexpr std::string_view name = "searchsorted";
  bool right;
  UMIAK_FIELDS(right)

  static Spec infer(const Tensor& sorted, const Tensor& values) {
    const Check check{name};
    Kinds{.highest = Kind::Floating}.require(check, sorted.dtype());
    const int last = sorted.rank() - 1;
    check.value(last == 0 || (last > 0 && values.rank() == sorted.rank() &&
                              agree(sorted.shape().erase(last), values.shape().erase(last))),
                "needs a sorted vector, or a sorted line for each line of the values; got shapes ",
                sorted.shape(), " and ", values.shape());
    return {values.shape(), DType::Int64};
  }

  void run(const Backend& on, const Array& sorted, const Array& values, const Array& out) const {
    if (out.size() == 0) return;
    const int64_t rows = element_count(sorted.shape().erase(sorted.rank() - 1));
    const Shape matrix{rows, out.size() / rows};
    on.searchsorted(on.reshape(sorted, {rows, sorted.shape().back()}), on.reshape(values, matrix),
                    right, on.reshape(out, matrix));
  }
};

}  // namespace

Ranked kthvalue(const Tensor& x, int64_t k, int64_t axis, bool keepdim) {
  const int along = line_axis({"kthvalue"}, axis, x.rank());
  const auto [values, indices] = topk(x, k, along, false);
  const auto last = [&](const Tensor& ranked) {
    if (x.rank() == 0) return ranked;
    const Tensor slice = narrow(ranked, along, k - 1, 1);
    return keepdim ? slice : squeeze(slice, {along});
  };
  return {last(values), last(indices)};
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  DType dtype = promote_types(sorted.dtype(), values.dtype());
  // A narrow float would round the integers that it is compared with.
  if (is_floating(dtype) && is_floating(sorted.dtype()) != is_floating(values.dtype()))
    dtype = DType::Float64;
  return call(SearchSorted{right}, cast(sorted, dtype), cast(values, dtype));
}

}  // namespace umiak
