#include "umiak/ops/reduction/sorting.h"

#include "umiak/dispatch/call.h"
#include "umiak/dispatch/fusion/tiles.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

void check_ordered(const Check& check, const Tensor& x) {
  check.type(!is_complex(x.dtype()), "x must be real, got ", x.dtype());
}

/// A sort is the top k without a k.
struct TopK {
  static constexpr Keep keep = Keep::outputs();
  static constexpr bool takes_deferred = true;
  std::string_view name;
  Check check;
  int axis;
  bool descending;
  std::optional<int64_t> k;
  UMIAK_FIELDS(name, check, axis, descending, k)

  Specs infer(const Tensor& x) const {
    check_ordered(check, x);
    Shape shape = x.shape();
    if (k) {
      const int64_t length = x.rank() == 0 ? 1 : shape[axis];
      check.value(*k >= 1, "k must be at least 1, got ", *k);
      check.value(*k <= length || length == kUnknown, "k is ", *k, ", but axis ", axis,
                  " has only ", length, " elements");
      if (x.rank() > 0) shape[axis] = *k;
    }
    return {{shape, x.dtype()}, {shape, DType::Int64}};
  }

  void run(const Backend& on, Array x, const Arrays& outs) const {
    x.attach();
    if (x.is_deferred() && x.place().is_cpu() && axis == x.rank() - 1) return rank_tiles(x, outs);
    x = evaluated(std::move(x));
    if (x.rank() == 0)
      return on.top_k(x.broadcast_to({1}), descending, on.reshape(outs[0], {1}),
                      on.reshape(outs[1], {1}));
    const int last = x.rank() - 1;
    if (axis == last) return on.top_k(x, descending, outs[0], outs[1]);
    const Array values(outs[0].move_axis(axis, last).spec(), x.place());
    const Array indices({values.shape(), DType::Int64}, x.place());
    on.top_k(x.move_axis(axis, last), descending, values, indices);
    on.copy(values.move_axis(last, axis), outs[0]);
    on.copy(indices.move_axis(last, axis), outs[1]);
  }

  /// A tile's values lie in their output where its indices lie in theirs.
  void rank_tiles(const Array& x, const Arrays& outs) const {
    const auto kernel = [&](const Backend& on, std::span<const Array> tile, const Array& indices) {
      const int64_t first = indices.data<int64_t>() - outs[1].data<int64_t>();
      on.top_k(tile[0], descending, outs[0].strided(indices.shape(), indices.strides(), first),
               indices);
    };
    run_in_tiles({name, {Fusion::Form::Fold, axis}, kernel}, {x}, outs[1]);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad.rank() == 0) return {grad};
    return {add_along_axis(saved.spec(0).shape, saved.output(1), grad, axis)};
  }
};

/// The first positions, the inverse and the counts of the distinct slices along an axis.
struct GroupSlices {
  static constexpr std::string_view name = "unique";
  int axis;
  UMIAK_FIELDS(axis)

  Specs infer(const Tensor& x) const {
    check_ordered({name}, x);
    const Spec per_group{{kUnknown}, DType::Int64};
    return {per_group, {{x.shape(axis)}, DType::Int64}, per_group};
  }

  Arrays make(const Backend& on, const Array& x) const {
    const Shape matrix{x.shape(axis), element_count(x.shape().erase(axis))};
    const RowGroups groups = on.group_rows(on.reshape(x.move_axis(axis, 0), matrix));
    return {groups.first, groups.inverse, groups.counts};
  }
};

Ranked ranked(const TopK& op, const Tensor& x) {
  const Tensors outs = call(op, x);
  return {outs[0], outs[1]};
}

}  // namespace

Ranked sort(const Tensor& x, int64_t axis, bool descending) {
  const Check check{"sort"};
  return ranked({"argsort", check, line_axis(check, axis, x.rank()), descending, {}}, x);
}

Ranked topk(const Tensor& x, int64_t k, int64_t axis, bool largest) {
  const Check check{"topk"};
  return ranked({"topk", check, line_axis(check, axis, x.rank()), largest, k}, x);
}

Unique unique(const Tensor& x, std::optional<int64_t> axis, DType index_dtype) {
  const Check check{"unique"};
  check.type(index_dtype == DType::Int32 || index_dtype == DType::Int64,
             "dtype must be int32 or int64, got ", index_dtype);
  const Tensor slices = axis ? x : flatten(x);
  const int along = axis ? check.axis(*axis, x.rank()) : 0;
  const Tensors groups = call(GroupSlices{along}, slices);
  return {gather(slices, groups[0], along), cast(groups[0], index_dtype),
          cast(groups[1], index_dtype), cast(groups[2], index_dtype)};
}

}  // namespace umiak
