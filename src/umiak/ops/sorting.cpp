#include "umiak/ops/sorting.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/gather.h"
#include "umiak/ops/reduced_axes.h"
#include "umiak/ops/scatter.h"
#include "umiak/ops/shape.h"

namespace umiak {
namespace {

void check_ordered(const Check& check, const Tensor& x) {
  check.type(!is_complex(x.dtype()), "x must be real, got ", x.dtype());
}

struct Nonzero {
  static constexpr std::string_view name = "nonzero";

  Spec infer(const Tensor& x) const {
    Check{name}.value(x.rank() > 0, "x must have at least one axis");
    return {{kUnknown, x.rank()}, DType::Int64};
  }
  Array make(const Backend& on, const Array& x) const { return on.nonzero(x); }
};

struct FlatNonzero {
  static constexpr std::string_view name = "flat_nonzero";

  Spec infer(const Tensor& /*x*/) const { return {{kUnknown}, DType::Int64}; }
  Array make(const Backend& on, const Array& x) const { return on.flat_nonzero(x); }
};

/// A sort is the top k without a k.
struct Rank {
  static constexpr Keep keep = Keep::outputs();
  std::string_view name;
  Check check;
  int axis;
  bool descending;
  std::optional<int64_t> k;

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

  void run(const Backend& on, const Array& x, const Arrays& outs) const {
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

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad.rank() == 0) return {grad};
    return {add_along_axis(saved.spec(0).shape, saved.output(1), grad, axis)};
  }

  Attributes attributes() const {
    Attributes listed{{"axis", Scalar(axis)}, {k ? "largest" : "descending", Scalar(descending)}};
    if (k) listed.emplace_back("k", Scalar(*k));
    return listed;
  }
};

/// The first positions, the inverse and the counts of the distinct slices along an axis.
struct GroupSlices {
  static constexpr std::string_view name = "unique";
  int axis;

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

  Attributes attributes() const { return {{"axis", Scalar(axis)}}; }
};

struct Bincount {
  static constexpr std::string_view name = "bincount";
  static constexpr Keep keep = Keep::input(0);
  int64_t min_length;

  Spec infer(const Tensor& x, TensorList weights) const {
    const Check check{name};
    check.type(is_integer(x.dtype()), "x must hold integers, got ", x.dtype());
    check.value(x.rank() == 1, "x must be a vector, got shape ", x.shape());
    check.value(min_length >= 0, "minlength must not be negative, got ", min_length);
    if (weights.empty()) return {{kUnknown}, DType::Int64};
    check.type(!is_complex(weights[0].dtype()), "weights must be real, got ", weights[0].dtype());
    check.value(agree(weights[0].shape(), x.shape()), "weights must have shape ", x.shape(),
                ", got ", weights[0].shape());
    return {{kUnknown}, sum_dtype(weights[0].dtype())};
  }

  Array make(const Backend& on, const Array& x, const Arrays& weights) const {
    const Array bins = on.contiguous(x, DType::Int64);
    if (weights.empty()) return on.bincount(bins, nullptr, min_length);
    const Array wide = on.contiguous(weights[0], DType::Float64);
    return on.contiguous(on.bincount(bins, &wide, min_length), sum_dtype(weights[0].dtype()));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {{}, gather(grad, cast(saved.input(0), DType::Int64))};
  }

  Attributes attributes() const { return {{"minlength", Scalar(min_length)}}; }

  static DType sum_dtype(DType weights) { return is_floating(weights) ? weights : DType::Float64; }
};

Ranked rank(const Rank& op, const Tensor& x) {
  const Tensors outs = call(op, x);
  return {outs[0], outs[1]};
}

}  // namespace

Tensor nonzero(const Tensor& x) { return call(Nonzero{}, x); }

Tensor flat_nonzero(const Tensor& x) { return call(FlatNonzero{}, x); }

Tensors nonzero_tuple(const Tensor& x) {
  const Tensor coordinates = nonzero(x);
  Tensors columns;
  for (int axis = 0; axis < x.rank(); ++axis) {
    columns.push_back(squeeze(narrow(coordinates, 1, axis, 1), {1}));
  }
  return columns;
}

Ranked sort(const Tensor& x, int64_t axis, bool descending) {
  const Check check{"sort"};
  return rank({"argsort", check, line_axis(check, axis, x.rank()), descending, {}}, x);
}

Ranked topk(const Tensor& x, int64_t k, int64_t axis, bool largest) {
  const Check check{"topk"};
  return rank({"top_k_v2", check, line_axis(check, axis, x.rank()), largest, k}, x);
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

Tensor bincount(const Tensor& x, const Tensor& weights, int64_t min_length) {
  return call(Bincount{min_length}, x, if_defined(weights));
}

}  // namespace umiak
