#include "umiak/graph/operator_context.h"
#include "umiak/operators/families.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/normalization.h"
#include "umiak/ops/reduction.h"
#include "umiak/ops/shape.h"
#include "umiak/ops/sorting.h"
#include "umiak/ops/sparse.h"

namespace umiak::operators {
namespace {

Shape whole_shape(const Tensor& x) { return x.is_sparse() ? x.sparse().dense_shape() : x.shape(); }

void sum_terms(OperatorContext& op) {
  const Tensors terms = op.inputs("X");
  Tensors dense;
  Tensors sparse;
  for (const Tensor& term : terms) {
    op.check.value(whole_shape(term) == whole_shape(terms[0]) && term.dtype() == terms[0].dtype(),
                   "cannot add ", terms[0].dtype(), whole_shape(terms[0]), " and ", term.dtype(),
                   whole_shape(term));
    (term.is_sparse() ? sparse : dense).push_back(term);
  }
  if (dense.empty()) {
    const Tensor slots = concat_rows(sparse);
    const bool merges =
        !op.has_attribute("height_sections") && op.output("Out").kind() != Cell::Kind::Dense;
    return op.set_output("Out", merges ? merge_rows(slots) : slots);
  }
  const Tensor total = add_n(dense);
  for (const Tensor& term : sparse) add_rows(total, term);
  total.set_lod(dense[0].lod());
  op.set_output("Out", total);
}

void scale_elements(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  const Tensor scaled = scale(values_of(x), op.real("scale", 1), op.real("bias", 0),
                              op.flag("bias_after_scale", true));
  op.set_output("Out", with_rows_of(x, scaled));
}

void square_roots(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  op.set_output("Out", with_rows_of(x, sqrt(values_of(x))));
}

void multiply_elements(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Any);
  Tensor y = op.input("Y", Cell::Rows::Any);
  if (y.is_sparse()) {
    op.check.value(
        x.is_sparse() && x.shape() == y.shape() &&
            equal_all(Tensor(x.sparse().rows), Tensor(y.sparse().rows)).item().real() != 0,
        "a sparse Y needs a sparse X with the same rows and shape");
  } else if (x.is_sparse()) {
    op.check.value(y.size() == 1, "a sparse X needs a dense Y of one element, got shape ",
                   y.shape());
    y = reshape(cast(y, x.dtype()), {});
  }
  op.set_output("Out", with_rows_of(x, values_of(x) * values_of(y)));
}

void share_data(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  const Tensor view = reshape(values_of(x), x.shape());
  view.set_lod(x.lod());
  op.share("X", "Out", with_rows_of(x, view));
}

void where_index(OperatorContext& op) { op.set_output("Out", nonzero(op.dense("Condition"))); }

void batch_norm(OperatorContext& op) {
  if (!op.flag("is_test", true)) {
    op.check.fail(ErrorKind::NotImplemented, "only inference is implemented; set is_test");
  }
  const std::string layout = op.text("data_layout", "NCHW");
  op.check.value(layout == "NCHW" || layout == "NHWC", "data_layout must be NCHW or NHWC, got ",
                 layout);
  const Tensor x = op.dense("X");
  op.check.value(x.rank() >= 2, "X must have a batch and a channel axis, got shape ", x.shape());
  const BatchNormOptions options{.epsilon = op.real("epsilon", 1e-5),
                                 .channels = parse_channels(op.check, layout)};
  op.set_output("Y", umiak::batch_norm(x, op.dense("Mean"), op.dense("Variance"),
                                       {op.dense("Scale"), op.dense("Bias")}, options));
  for (const std::string input : {"Mean", "Variance"}) {
    for (const std::string& output : {input + "Out", "Saved" + input}) {
      if (!op.has_output(output)) continue;
      op.set_output(output,
                    op.is_in_place(input, output) ? op.dense(input) : clone(op.dense(input)));
    }
  }
}

}  // namespace

void register_arithmetic() {
  register_operator({"sum", {"X"}, {"Out"}, {"height_sections"}, sum_terms});
  register_operator(
      {"scale", {"X"}, {"Out"}, {"scale", "bias", "bias_after_scale"}, scale_elements});
  register_operator({"sqrt", {"X"}, {"Out"}, {}, square_roots});
  register_operator({"elementwise_mul", {"X", "Y"}, {"Out"}, {}, multiply_elements});
  register_operator({"share_data", {"X"}, {"Out"}, {}, share_data});
  register_operator({"where_index", {"Condition"}, {"Out"}, {}, where_index});
  register_operator({"batch_norm",
                     {"X", "Scale", "Bias", "Mean", "Variance"},
                     {"Y", "MeanOut", "VarianceOut", "SavedMean", "SavedVariance"},
                     {"is_test", "data_layout", "epsilon", "use_mkldnn"},
                     batch_norm});
}

}  // namespace umiak::operators
