#include "umiak/ops/creation.h"

#include "umiak/graph/operator_context.h"
#include "umiak/operators/families.h"
#include "umiak/ops/addressing.h"
#include "umiak/ops/random.h"
#include "umiak/ops/shape.h"

namespace umiak::operators {
namespace {

Shape shape_asked(const OperatorContext& op) {
  if (!op.has_input("ShapeTensor")) return Shape(op.integers("shape"));
  const Tensor sizes = op.dense("ShapeTensor");
  check_index_dtype(op.check, sizes);
  op.check.value(sizes.rank() == 1, "ShapeTensor must be a vector, got shape ", sizes.shape());
  Shape shape;
  for (int64_t axis = 0; axis < sizes.size(); ++axis) {
    shape.push_back(narrow(sizes, 0, axis, 1).item().integer());
  }
  return shape;
}

Spec spec_asked(const OperatorContext& op) {
  const Spec spec{shape_asked(op), op.dtype("dtype", DType::Float32)};
  return require_sizes(op.check, spec);
}

void uniform_random(OperatorContext& op) {
  op.set_output_values(
      "Out", uniform(spec_asked(op), op.real("min", -1), op.real("max", 1), op.integer("seed", 0)));
}

void fill_constant(OperatorContext& op) {
  op.set_output_values("Out", full(spec_asked(op), op.real("value", 0)));
}

/// It stands for a table that lives elsewhere, so it takes the memory of one element.
void fake_init(OperatorContext& op) {
  const Spec spec = spec_asked(op);
  op.set_output_values("Out", broadcast_view(zeros({{}, spec.dtype}), spec.shape));
}

}  // namespace

void register_creation() {
  register_operator({"uniform_random",
                     {"ShapeTensor"},
                     {"Out"},
                     {"shape", "dtype", "min", "max", "seed"},
                     uniform_random});
  register_operator(
      {"fill_constant", {"ShapeTensor"}, {"Out"}, {"shape", "dtype", "value"}, fill_constant});
  register_operator({"fake_init", {}, {"Out"}, {"shape", "dtype"}, fake_init});
}

}  // namespace umiak::operators
