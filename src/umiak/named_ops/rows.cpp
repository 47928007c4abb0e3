// Operators that take SelectedRows apart.

#include "umiak/graph/operator_context.h"
#include "umiak/named_ops/families.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::operators {
namespace {

void extract_rows(OperatorContext& op) {
  const Tensor rows(op.sparse("X", Cell::Rows::Table).sparse().rows);
  op.set_output("Out", clone(unsqueeze(rows, {1})));
}

void get_tensor(OperatorContext& op) {
  op.set_output("Out", clone(values_of(op.sparse("X", Cell::Rows::Any))));
}

void split_rows(OperatorContext& op) {
  const Tensor x = op.sparse("X", Cell::Rows::Any);
  const Tensor rows(x.sparse().rows);
  Tensors parts;
  int64_t start = 0;
  for (const int64_t height : op.integers("height_sections")) {
    op.check.value(height >= 0 && height <= INT64_MAX - start, "got a section of ", height,
                   " rows");
    const Tensor slots =
        flat_nonzero(logical_and(greater_equal(rows, start), less_than(rows, start + height)));
    parts.emplace_back(SelectedRows{(gather(rows, slots) - start).array(),
                                    gather(values_of(x), slots).array(), height});
    start += height;
  }
  if (const std::optional<int64_t> row = op.table("X").row_outside(start)) {
    op.check.fail(ErrorKind::Value, "row ", *row, " is in no section; they end at ", start);
  }
  op.set_outputs("Out", parts);
}

void split_gradient(OperatorContext& op) {
  op.check.value(!op.flag("is_entry", false),
                 "is_entry needs a parameter server, and there is none");
  // The gradient of a table that grows has ids beyond its height.
  SelectedRows grad = op.sparse("Grad", Cell::Rows::Any).sparse();
  grad.height = INT64_MAX;
  if (const std::optional<int64_t> row = op.table("Grad").row_outside(grad.height)) {
    op.check.fail(ErrorKind::Value, "row ", *row, " is not in [0, 2^63 - 1)");
  }
  const Tensor merged = merge_rows(Tensor(grad));
  op.set_output("Row", Tensor(merged.sparse().rows));
  if (op.is_in_place("Grad", "Value")) return op.replace_input("Grad", values_of(merged));
  op.set_output("Value", values_of(merged));
}

}  // namespace

void register_rows() {
  register_operator({"extract_rows", "X", "Out", "", extract_rows});
  register_operator({"get_tensor_from_selected_rows", "X", "Out", "", get_tensor});
  register_operator({"split_selected_rows", "X", "Out", "height_sections", split_rows});
  register_operator({"lookup_sparse_table_grad_split", "Grad", "Row Value", "is_entry tablename",
                     split_gradient});
}

}  // namespace umiak::operators
