#include "umiak/ops/indexing/addressing.h"

#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {

void check_index_dtype(const Check& check, const Tensor& index) {
  check.value(index.dtype() == DType::Int64 || index.dtype() == DType::Int32,
              "an index must be int32 or int64, got ", index.dtype());
}

Shape selected_shape(const Addressing& how, const Shape& shape, TensorList indices) {
  const Check check{how.op};
  const int end_axis = how.axis + static_cast<int>(indices.size());
  check.value(end_axis <= shape.rank(), "the index names ", end_axis,
              " axes, too many for a tensor of shape ", shape);
  Shape common;
  for (const Tensor& index : indices) {
    check_index_dtype(check, index);
    common = broadcast_shapes(check, common, index.shape());
  }
  return shape.splice(how.axis, end_axis, common);
}

std::vector<Array> broadcast_indices(std::vector<Array> indices) {
  if (indices.size() == 1) return indices;
  Shape common;
  for (const Array& index : indices) common = broadcast_shapes({"index"}, common, index.shape());
  for (Array& index : indices) index = index.broadcast_to(common);
  return indices;
}

Tensor index_vector(const Check& check, const Tensor& index) {
  check.value(index.rank() <= 1 || (index.rank() == 2 && index.shape(1) == 1),
              "the index must have shape [], [n] or [n, 1], got ", index.shape());
  return index.rank() == 2 ? flatten(index) : index;
}

Tensor id_vector(const Check& check, const Tensor& index) {
  check_index_dtype(check, index);
  const Tensor vector = index_vector(check, index);
  return vector.rank() == 0 ? flatten(vector) : vector;
}

Tensors coordinates(const Check& check, const Tensor& index, int rank) {
  check_index_dtype(check, index);
  const int64_t depth = index.rank() > 0 ? index.shape().back() : kUnknown;
  check.value(depth >= 0 && depth <= rank, "the index's last axis must hold at most ", rank,
              " coordinates, got shape ", index.shape());
  Tensors columns;
  for (int64_t i = 0; i < depth; ++i) columns.push_back(getitem(index, {Ellipsis{}, i}));
  return columns;
}

Tensors along_axis(const Tensor& index, int axis, const Shape& shape) {
  Tensors indices;
  for (int other = 0; other < shape.rank(); ++other) {
    if (other == axis) {
      indices.push_back(broadcast_view(index, shape));
    } else {
      const Shape line = Dims::filled(shape.rank(), 1).replace(other, shape[other]);
      indices.push_back(reshape(arange(0, shape[other], 1, DType::Int64), line));
    }
  }
  return indices;
}

Shape along_axis_shape(const Check& check, const Shape& x, const Tensor& index, int axis,
                       bool broadcast) {
  check_index_dtype(check, index);
  check.value(index.rank() == x.rank(), "the index must have the rank of ", x, ", got shape ",
              index.shape());
  if (broadcast) return broadcast_shapes(check, x.replace(axis, 1), index.shape());
  for (int other = 0; other < x.rank(); ++other) {
    check.value(other == axis || x[other] == kUnknown || index.shape(other) <= x[other],
                "an index of shape ", index.shape(), " exceeds ", x, " on axis ", other);
  }
  return index.shape();
}

}  // namespace umiak
