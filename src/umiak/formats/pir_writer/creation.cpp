// Ops that make a tensor from numbers.

#include "umiak/ops/creation/creation.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

Tensor write_full(const Call& call) {
  const Numbers sizes = call.numbers("shape");
  const Operand value = call.has("value") ? call.number("value") : 0;
  if (std::ranges::any_of(sizes, &Operand::is_tensor)) {
    return expand_to(scalar(value, call.out().dtype), sizes);
  }
  return constant(call.out(), value.scalar());
}

Tensor write_full_like(const Call& call) {
  const NoGrad no_grad;
  const DType dtype = call.out().dtype;
  if (is_complex(dtype))
    return expand_to(scalar(call.has("value") ? call.number("value") : 0, dtype),
                     sizes_of(call.x()));
  return emit("full_like",
              {call.x(), argument(call.has("value") ? call.number("value") : 0, dtype)},
              {{"dtype", dtype}, {"place", kAnywhere}}, call.out());
}

/// Paddle would round the bounds to the result's dtype before it counts.
Tensor write_arange(const Call& call) {
  const Numbers numbers{call.number("start"), call.number("end"), call.number("step")};
  const auto is_real = [](const Operand& x) {
    return is_floating(x.is_tensor() ? x.tensor().dtype() : x.scalar().dtype());
  };
  const DType dtype = std::ranges::any_of(numbers, is_real) ? DType::Float64 : DType::Int64;
  Inputs inputs;
  for (const Operand& number : numbers) inputs.emplace_back(argument(number, dtype));
  return cast(
      emit("arange", inputs, {{"dtype", dtype}, {"place", kAnywhere}}, {call.out().shape, dtype}),
      call.out().dtype);
}

Tensor write_linspace(const Call& call) {
  constexpr DType kWide = DType::Float64;
  const Inputs inputs{argument(call.number("start"), kWide), argument(call.number("stop"), kWide),
                      argument(call.number("shape"))};
  return cast(
      emit("linspace", inputs, {{"dtype", kWide}, {"place", kAnywhere}}, {call.out().shape, kWide}),
      call.out().dtype);
}

Tensor write_eye(const Call& call) {
  const Numbers sizes = call.numbers("shape");
  return cast(equal(unsqueeze(count_to(sizes[0]), {1}), count_to(sizes[1])), call.out().dtype);
}

Tensor write_triangle(const Call& call) {
  const Tensor& x = call.x();
  const Operand diagonal = call.number("diagonal");
  if (!diagonal.is_tensor())
    return emit(call.type, {x}, {{"diagonal", call.integer("diagonal")}}, call.out());
  const Tensor columns = count_to(size_of(x, x.rank() - 1));
  const Tensor edges = unsqueeze(count_to(size_of(x, x.rank() - 2)), {1}) + diagonal;
  return where(call.type == "tril" ? less_equal(columns, edges) : greater_equal(columns, edges), x,
               false);
}

/// Paddle's own padding is a float32, which would round a wider one.
Tensor write_diag(const Call& call) {
  const auto spread = [&](const Tensor& x) {
    return emit("diag", {x}, {{"offset", call.integer("offset")}, {"padding_value", 0.0F}},
                call.out());
  };
  if (!call.has("padding") || call.real("padding") == 0) return spread(call.x());
  return where(equal(spread(full_like(call.x(), 1, call.x().dtype())), 0), call.number("padding"),
               spread(call.x()));
}

Tensor write_uniform(const Call& call) {
  const DType dtype = call.out().dtype;
  return emit("uniform",
              {vector_of(call.numbers("shape")), argument(call.number("low"), dtype),
               argument(call.number("high"), dtype)},
              {{"dtype", dtype}, {"seed", call.integer("seed")}, {"place", kAnywhere}}, call.out());
}

Tensor write_gaussian(const Call& call) {
  return emit("gaussian",
              {vector_of(call.has("shape") ? call.numbers("shape") : sizes_of(call.x()))},
              {{"mean", static_cast<float>(call.real("mean"))},
               {"std", static_cast<float>(call.real("std"))},
               {"seed", 0},
               {"dtype", call.out().dtype},
               {"place", kAnywhere}},
              call.out());
}

Tensor write_randint(const Call& call) {
  const Settings settings{{"low", call.integer("low")},
                          {"high", call.integer("high")},
                          {"dtype", DType::Int64},
                          {"place", kAnywhere}};
  const Tensor shape = vector_of(call.has("shape") ? call.numbers("shape") : sizes_of(call.x()));
  return cast(emit("randint", {shape}, settings, {call.out().shape, DType::Int64}),
              call.out().dtype);
}

/// PIR's `randperm` has a constant length. The order of random keys serves for any.
Tensor write_randperm(const Call& call) {
  const Tensor keys = emit(
      "uniform",
      {vector_of(call.numbers("shape")), argument(0, DType::Float64), argument(1, DType::Float64)},
      {{"dtype", DType::Float64}, {"seed", 0}, {"place", kAnywhere}},
      {call.out().shape, DType::Float64});
  return cast(sort(keys).indices, call.out().dtype);
}

}  // namespace

Rules creation_rules() {
  using C = const Call&;
  return {
      {"full empty", write_full},
      {"full_like empty_like", write_full_like},
      {"arange", write_arange},
      {"linspace", write_linspace},
      {"eye", write_eye},
      {"tril triu", write_triangle},
      {"diag", write_diag},
      {"uniform", write_uniform},
      {"gaussian", write_gaussian},
      {"truncated_gaussian_random",
       +[](C c) {
         const auto single = [&](const char* name) { return static_cast<float>(c.real(name)); };
         return emit(c.type, {},
                     {{"shape", int32s(c.dims("shape"))},
                      {"mean", single("mean")},
                      {"std", single("std")},
                      {"seed", 0},
                      {"a", single("low")},
                      {"b", single("high")},
                      {"dtype", c.out().dtype},
                      {"place", kAnywhere}},
                     c.out());
       }},
      {"randint", write_randint},
      {"randperm", write_randperm},
      {"multinomial",
       +[](C c) {
         return emit("multinomial", {c.x(), argument(c.number("count"))},
                     {{"replacement", c.flag("replacement")}}, c.out());
       }},
      {"shape", +[](C c) { return emit("shape64", {c.x()}, {}, c.out()); }},
      // No PIR op that is written here changes its operands, so nothing needs a copy.
      {"assign contiguous memcpy", +[](C c) { return c.x(); }},
      {"share_data",
       +[](C c) {
         const NoGrad no_grad;
         return c.x().needs_gradient() ? emit("assign", {c.x()}, {}, c.out()) : c.x();
       }},
  };
}

}  // namespace umiak::pir_writer
