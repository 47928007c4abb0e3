#include "umiak/ops/geometric.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/gather.h"
#include "umiak/ops/reduction.h"
#include "umiak/ops/scatter.h"
#include "umiak/ops/shape.h"

namespace umiak {
namespace {

Addressing by_id(std::string_view op) { return {.op = op, .wraps = false}; }

void check_rows(const Check& check, const Tensor& rows, const Tensor& ids) {
  check.value(rows.rank() > 0 && agree(rows.shape(0), ids.shape(0)), "needs a row for each of ",
              ids.shape(0), " ids, got shape ", rows.shape());
}

/// Its last input is a tensor with as many rows as the result, if `count` is not positive; without
/// one, the ids decide.
struct PoolRows {
  std::string_view name;
  Pool pool;
  int64_t count = 0;

  Spec infer(const Tensor& rows, const Tensor& ids, TensorList model) const {
    const Check check{name};
    check_rows(check, rows, ids);
    check.type(is_floating(rows.dtype()) || is_integer(rows.dtype()), "needs real numbers, got ",
               rows.dtype());
    const int64_t inferred = model.empty() ? kUnknown : model[0].shape(0);
    return {rows.shape().replace(0, count > 0 ? count : inferred), rows.dtype()};
  }

  Tensor expand(const Tensor& rows, const Tensor& ids, TensorList model) const {
    const Addressing how = by_id(name);
    const Tensors at{ids};
    const DType dtype = rows.dtype();
    Shape shape = infer(rows, ids, model).shape;
    if (shape[0] == kUnknown) shape[0] = ids.size() == 0 ? 0 : past_largest(ids);

    if (pool == Pool::Sum) return sum_at(how, shape, at, rows);
    if (pool == Pool::Mean) {
      const DType wide = is_integer(dtype) ? DType::Int64 : compute_dtype(dtype);
      const Shape column = Dims::filled(shape.rank(), 1).replace(0, shape[0]);
      const Tensor terms = maximum(sum_at(how, column, at, ones({{}, DType::Int64})), 1);
      const Tensor total = sum_at(how, shape, at, cast(rows, wide));
      return cast(is_integer(dtype) ? trunc_divide(total, terms) : total / cast(terms, wide),
                  dtype);
    }
    const Combine combine = pool == Pool::Max ? Combine::Max : Combine::Min;
    const Tensor start = scatter_at(how, zeros({shape, dtype}), at, neutral_for(combine, dtype),
                                    Combine::Assign, Write::InPlace);
    return scatter_at(how, start, at, rows, combine);
  }

  int64_t past_largest(const Tensor& ids) const {
    const int64_t largest = std::max<int64_t>(max(ids).item().integer(), 0);
    Check{name}.index(largest < INT64_MAX, "id ", largest, " is out of range");
    return largest + 1;
  }
};

Tensor rows_at(const Check& check, const Tensor& x, const Tensor& ids) {
  check.value(x.rank() > 0, "needs a row for each node, got a tensor of rank 0");
  return gather_at(by_id(check.op), x, Tensors{id_vector(check, ids)});
}

/// Broadcasts the rows against each other, leaving the first axes aligned.
Tensor combine_rows(const Check& check, BinaryOp op, Tensor x, Tensor y) {
  check.value(y.rank() > 0 && agree(x.shape(0), y.shape(0)), "needs a row for each of ", x.shape(0),
              " edges, got shape ", y.shape());
  const int rank = std::max({x.rank(), y.rank(), 2});
  for (Tensor* side : {&x, &y}) {
    while (side->rank() < rank) *side = unsqueeze(*side, {1});
  }
  broadcast_shapes(check, x.shape(), y.shape());
  return binary(op, x, y);
}

Tensor receive(const Check& check, const Tensor& messages, const Tensor& x, const Edges& edges,
               Pool pool, int64_t nodes) {
  return call(PoolRows{check.op, pool, nodes}, messages, id_vector(check, edges.targets),
              TensorList(&x, 1));
}

}  // namespace

Tensor pool_segments(const Tensor& data, const Tensor& ids, Pool pool) {
  constexpr std::array kNames{"segment_sum", "segment_mean", "segment_max", "segment_min"};
  const Check check{kNames[static_cast<size_t>(pool)]};
  return call(PoolRows{check.op, pool}, data, id_vector(check, ids), TensorList());
}

Tensor send_u_recv(const Tensor& x, const Edges& edges, Pool pool, int64_t nodes) {
  const Check check{"send_u_recv"};
  return receive(check, rows_at(check, x, edges.sources), x, edges, pool, nodes);
}

Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op, Pool pool,
                    int64_t nodes) {
  const Check check{"send_ue_recv"};
  const Tensor messages = combine_rows(check, op, rows_at(check, x, edges.sources), y);
  return receive(check, messages, x, edges, pool, nodes);
}

Tensor send_uv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op) {
  const Check check{"send_uv"};
  const Tensor from = rows_at(check, x, edges.sources);
  return combine_rows(check, op, from, rows_at(check, y, edges.targets));
}

}  // namespace umiak
