#include "umiak/ops/creation/creation.h"

#include "umiak/core/generator.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// With an Input, one size is that of one of its axes, or the number of its sequences.
Spec spec_asked(Op op) {
  Shape shape(Sizes{"shape", "ShapeTensor", "ShapeTensorList"}.of(op));
  if (op.has_input("Input")) {
    const Tensor model = op.dense("Input");
    const int from = op.check.axis(op.integer("input_dim_idx", 0), model.rank());
    const bool counts_sequences = from == 0 && model.lod() && !op.is_rehearsal();
    shape[op.check.axis(op.integer("output_dim_idx", 0), shape.rank())] =
        counts_sequences ? std::ssize(model.lod()->back()) - 1 : model.shape(from);
  }
  op.check.value(op.has_attribute("shape") || !shape.empty(), "needs the attribute shape");
  return {shape, op.dtype("dtype", DType::Float32)};
}

template <Tensor (*Make)(Op, const Spec&)>
void create(OperatorContext& op) {
  const Spec spec = spec_asked(op);
  const FixedSeed seed(op.integer("seed", 0));
  const bool is_open =
      op.is_rehearsal() && (spec.shape.contains(kUnknown) || op.has_input("ValueTensor"));
  op.set_output_values("Out", is_open ? stand_in(spec) : Make(op, require_sizes(op.check, spec)));
}

/// A file holds `value` in float32, and so repeats it as text.
Tensor constant(Op op, const Spec& spec) {
  if (op.has_input("ValueTensor")) return full(spec, op.dense("ValueTensor").item());
  const std::string text = op.text("str_value", "");
  return full(spec, text.empty() ? op.scalar("value", 0) : parse_number(op, text));
}

Tensor uniform_random(Op op, const Spec& spec) {
  op.check.value(op.integer("diag_num", 0) == 0, "does not implement diag_num");
  return uniform(spec, op.real("min", -1), op.real("max", 1), op.integer("seed", 0));
}

Tensor gaussian_random(Op op, const Spec& spec) {
  return normal(spec, op.real("mean", 0), op.real("std", 1));
}

Tensor random_integers(Op op, const Spec& spec) {
  return randint(spec, op.integer("low", 0), op.integer("high"));
}

Tensor truncated_gaussian(Op op, const Spec& spec) {
  const double mean = op.real("mean", 0);
  const double std = op.real("std", 1);
  return truncated_normal(spec, mean, std, op.real("a", mean - 2 * std),
                          op.real("b", mean + 2 * std));
}

/// It stands for a table that lives elsewhere, so it takes the memory of one element.
Tensor fake(Op /*op*/, const Spec& spec) {
  return broadcast_view(zeros({{}, spec.dtype}), spec.shape);
}

/// Without a shape, the values are a vector.
void assign_value(OperatorContext& op) {
  const std::vector<Scalar> values = listed_values(op);
  const Spec spec{Shape(op.integers("shape", {std::ssize(values)})),
                  op.dtype("dtype", DType::Float32)};
  op.set_output_values("Out", tensor_of(op, require_sizes(op.check, spec), values));
}

Tensor progression(Op op) {
  const Tensor start = op.dense("Start");
  if (op.is_rehearsal()) return stand_in({{kUnknown}, op.dtype("dtype", start.dtype())});
  return arange(start.item(), op.dense("End").item(), op.dense("Step").item(),
                op.dtype("dtype", start.dtype()));
}

Tensor even_spacing(Op op) {
  if (op.is_rehearsal())
    return stand_in({{kUnknown}, op.dtype("dtype", op.dense("Start").dtype())});
  return linspace(op.number("Start"), op.number("Stop"), integer_in(op, "Num", "Num", 0),
                  op.dtype("dtype", op.dense("Start").dtype()));
}

Tensor identity(Op op) {
  // Paddle 3 gives these as float32.
  const int64_t rows = Scalar(op.real("num_rows")).integer();
  const int64_t columns = Scalar(op.real("num_columns", -1)).integer();
  return eye(rows, columns == -1 ? rows : columns, op.dtype("dtype", DType::Float32));
}

Tensor triangle(Op op) {
  return (op.flag("lower") ? tril : triu)(op.dense("X"), op.integer("diagonal", 0));
}

}  // namespace

void register_creation() {
  register_operator({"fill_constant", "ShapeTensor ShapeTensorList ValueTensor", "Out",
                     "shape dtype value str_value", create<constant>});
  register_operator({"fill_constant_batch_size_like", "Input", "Out",
                     "shape dtype value str_value input_dim_idx output_dim_idx", create<constant>});
  register_operator({"uniform_random", "ShapeTensor ShapeTensorList", "Out",
                     "shape dtype min max seed diag_num", create<uniform_random>});
  register_operator({"gaussian_random", "ShapeTensor ShapeTensorList", "Out",
                     "shape dtype mean std seed", create<gaussian_random>});
  register_operator({"truncated_gaussian_random", "", "Out", "shape dtype mean std seed a b",
                     create<truncated_gaussian>});
  register_operator({"fake_init", "", "Out", "shape dtype", create<fake>});
  register_operator(
      {"assign_value", "", "Out",
       "shape dtype values fp32_values fp64_values int32_values int64_values bool_values",
       assign_value});
  register_operator(
      {"fill_zeros_like", "X", "Out", "", [](Op op) { return zeros_like(op.dense("X")); }});
  register_operator({"fill_any_like", "X", "Out", "value dtype", [](Op op) {
                       const Tensor x = op.dense("X");
                       return full_like(x, op.scalar("value", 0), op.dtype("dtype", x.dtype()));
                     }});
  register_operator({"range", "Start End Step", "Out", "dtype", progression, LodRule::None});
  register_operator({"diag", "Diagonal", "Out", "",
                     [](Op op) { return diag(flatten(op.dense("Diagonal"))); }, LodRule::None});
  register_operator({"diag_v2", "X", "Out", "offset padding_value",
                     [](Op op) {
                       return diag(op.dense("X"), op.integer("offset", 0),
                                   op.scalar("padding_value", 0));
                     },
                     LodRule::None});
  register_operator(
      {"empty", "ShapeTensor ShapeTensorList", "Out", "shape dtype", create<constant>});
  register_operator({"randint", "ShapeTensor ShapeTensorList", "Out", "shape dtype low high seed",
                     create<random_integers>});
  register_operator({"linspace", "Start Stop Num", "Out", "dtype", even_spacing, LodRule::None});
  register_operator({"eye", "", "Out", "num_rows num_columns dtype", identity});
  register_operator({"tril_triu", "X", "Out", "diagonal lower", triangle});
}

}  // namespace umiak::operators
