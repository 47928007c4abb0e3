#include "umiak/ops/sparse/sparse.h"

#include "bindings/machinery/api.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/reduction/reduction.h"

namespace umiak::python {
namespace {

const SelectedRows& selected_rows(std::string_view function, const Tensor& self) {
  Check{function}.type(self.is_sparse(), "needs SelectedRows, got a dense tensor");
  return self.sparse();
}

const Family kSparse([](Api& api) {
  api.functional(
      "embedding(x, weight, padding_idx=None, max_norm=None, norm_type=2.0, sparse=False, "
      "scale_grad_by_freq=False, name=None)",
      "Returns the rows of `weight` that `x` names. With `sparse`, its gradient is SelectedRows.",
      [](const Tensor& ids, const Tensor& table, std::optional<int64_t> padding,
         std::optional<double> max_norm, double p, bool sparse, bool by_frequency) {
        if (max_norm) renorm_rows(table, ids, *max_norm, p);
        return embedding(ids, table, {padding, sparse, by_frequency});
      });
  api.member("is_selected_rows(self)", "Returns whether it holds some rows of a table.",
             [](const Tensor& self) { return self.is_sparse(); });
  api.member("is_dense(self)", "Returns whether it holds all its elements.",
             [](const Tensor& self) { return !self.is_sparse(); });
  api.member("rows(self)", "Returns the table row of each slot of SelectedRows.",
             [](const Tensor& self) {
               const Array rows = to_place(selected_rows("rows", self).rows, {});
               return std::vector(rows.data<int64_t>(), rows.data<int64_t>() + rows.size());
             });
  api.internal("merge_rows(x)",
               "Returns SelectedRows with each row once, or a dense tensor itself.", merge_rows);
  api.internal("split_rows(x)", "Returns the rows and the values of SelectedRows.",
               [](const Tensor& x) {
                 const SelectedRows& parts = selected_rows("split_rows", x);
                 return Tuple{{Tensor(parts.rows), Tensor(parts.value)}};
               });
  api.internal(
      "join_rows(rows, values, height)", "Returns SelectedRows of those parts.",
      [](const Tensor& rows, const Tensor& values, int64_t height) {
        const Check check{"join_rows"};
        check.value(rows.rank() == 1 && values.rank() > 0 && rows.size() == values.shape(0),
                    "needs a row for each slot of ", values.shape(), ", got ", rows.shape());
        const Array ids = backend_for(rows.place()).contiguous(rows.array(), DType::Int64);
        check.value(rows.size() == 0 ||
                        (min(rows).item().integer() >= 0 && max(rows).item().integer() < height),
                    "a row is not below the height ", height);
        return Tensor(SelectedRows{to_place(ids, values.place()), values.array(), height});
      });
  api.member("to_dense(self)", "Returns the whole table, in which absent rows are zero.", to_dense);
});

}  // namespace
}  // namespace umiak::python
