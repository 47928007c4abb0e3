// Diagonals, sliding windows and other views by strides.

#include "umiak/ops/shape/strided.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/shape/diagonal.h"

namespace umiak::python {
namespace {

template <bool kLower>
Tensor triangle(int64_t rows, std::optional<int64_t> columns, int64_t offset, DType dtype) {
  return triangle_indices(kLower, rows, columns.value_or(rows), offset, dtype);
}

const Family kStrided([](Api& api) {
  api.add(kOps | kTensor | kLinalg, "diagonal(x, offset=0, axis1=0, axis2=1, name=None)",
          "Returns a view of the diagonals in the plane of two axes, on a new last axis.",
          diagonal);
  api.method("trace(x, offset=0, axis1=0, axis2=1, name=None)",
             "Returns the sums of the diagonals in the plane of two axes.", trace);
  api.method("diagonal_scatter(x, y, offset=0, axis1=0, axis2=1, name=None)",
             "Returns a copy of `x` whose `diagonal` is `y`.", with_diagonal);
  api.internal("diag_embed(x, offset, axis1, axis2)",
               "Returns matrices that have the lines of the last axis as diagonals.", diag_embed);
  api.internal("fill_diagonal(x, value, offset=0, wrap=False, name=None)",
               "Returns a copy with `value` where all coordinates are equal.", fill_diagonal);
  api.function("tril_indices(row, col=None, offset=0, dtype='int64')",
               "Returns the rows, and below them the columns, of what `tril` keeps of a matrix.",
               triangle<true>);
  api.function("triu_indices(row, col=None, offset=0, dtype='int64')",
               "Returns the rows, and below them the columns, of what `triu` keeps of a matrix.",
               triangle<false>);

  api.method("unfold(x, axis, size, step, name=None)",
             "Returns a view of the windows of `size` positions, `step` apart along `axis`. Each "
             "lies on a new last axis.",
             sliding_windows);
  api.method("as_strided(x, shape, stride, offset=0, name=None)",
             "Returns a view of the memory under `x`. `stride` counts elements, and `offset` bytes "
             "from the start of that memory.",
             as_strided);
  api.property("offset", "How many bytes into its memory the first element lies.",
               [](const Tensor& self) { return storage_offset(self.array()); });
});

}  // namespace
}  // namespace umiak::python
