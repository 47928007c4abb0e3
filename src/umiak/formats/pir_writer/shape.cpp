// Ops that rearrange, repeat, join, split and pad.

#include "umiak/ops/shape/shape.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/elementwise/complex.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/shape/strided.h"

namespace umiak::pir_writer {
namespace {

/// The ops after it were recorded for one rank, so the axes that go must not depend on the run.
Tensor write_squeeze(const Call& call) {
  const Tensor& x = call.x();
  const Dims& named = call.dims("axes");
  for (int axis = 0; named.empty() && axis < x.rank(); ++axis) {
    if (x.shape(axis) != kUnknown) continue;
    emit_assert(not_equal(size_of(x, axis), 1),
                "squeeze: a size that the export did not know is 1, and the model has one rank for "
                "all runs; name the axes to squeeze");
  }
  if (call.out().shape.rank() == x.rank()) return x;
  Dims going;
  Numbers staying;
  bool is_sure = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_named = named.contains(axis) || named.contains(axis - x.rank());
    if (named.empty() ? x.shape(axis) == 1 : is_named && agree(x.shape(axis), 1)) {
      going.push_back(axis);
      is_sure = is_sure && x.shape(axis) == 1;
    } else {
      staying.push_back(size_of(x, axis));
    }
  }
  return is_sure ? emit("squeeze", {x, vector_of(going)}, {}, call.out()) : reshape_to(x, staying);
}

Tensor write_flatten(const Call& call) {
  const Tensor& x = call.x();
  if (x.rank() == call.out().shape.rank()) return x;
  if (x.rank() == 0) return unsqueeze(x, {0});
  const auto axis = [&](std::string_view name) {
    return Check{call.type}.axis(call.integer(name), x.rank());
  };
  // Paddle's `flatten` and `split` have no kernels for complex numbers.
  if (is_complex(x.dtype()))
    return as_complex(flatten(as_real(x), axis("start_axis"), axis("stop_axis")));
  return emit("flatten", {x},
              {{"start_axis", axis("start_axis")}, {"stop_axis", axis("stop_axis")}}, call.out());
}

Tensor write_transpose(const Call& call) {
  const Dims& order = call.dims("perm");
  if (std::ranges::is_sorted(order)) return call.x();
  return emit("transpose", {call.x()}, {{"perm", int32s(order)}}, call.out());
}

Tensors split_complex(const Call& call) {
  computed::Lengths sections;
  for (const Operand& section : call.numbers("sizes")) sections.push_back(section);
  const computed::Integer axis(Check{call.type}.axis(call.integer("axis"), call.x().rank()));
  Tensors parts = computed::split(as_real(call.x()), std::ssize(call.outputs), sections, axis);
  for (Tensor& part : parts) part = as_complex(part);
  return parts;
}

Tensors write_split(const Call& call) {
  if (is_complex(call.x().dtype())) return split_complex(call);
  const Specs parts(call.outputs.begin(), call.outputs.end());
  const Tensor axis = argument(call.number("axis"));
  const Numbers sections = call.numbers("sizes");
  const Tensors list =
      sections.empty() ? emit_several("split_with_num", {call.x(), axis},
                                      {{"num", call.integer("count")}}, {parts})
                       : emit_several("split", {call.x(), vector_of(sections), axis}, {}, {parts});
  return unpack(list[0], parts);
}

Tensors write_unstack(const Call& call) {
  const Specs parts(call.outputs.begin(), call.outputs.end());
  const Settings settings{{"axis", call.integer("axis")}, {"num", call.integer("count")}};
  return unpack(emit_several("unstack", {call.x()}, settings, {parts})[0], parts);
}

/// Paddle has a kernel for it only in eager mode.
Tensor write_windows(const Call& call) {
  const int axis = call.integer("axis");
  const int size = call.integer("size");
  const int step = call.integer("step");
  const Tensor count = floor_divide(scalar(size_of(call.x(), axis), DType::Int64) - size, step) + 1;
  Index index(static_cast<size_t>(axis), Slice{});
  index.emplace_back(window_positions(count_to(count), size, step));
  return moveaxis(getitem(call.x(), index), {axis + 1}, {-1});
}

Tensor pad_with_number(const Tensor& x, const Dims& before, const Dims& after,
                       const Operand& value) {
  std::vector<int32_t> amounts;
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    amounts.insert(amounts.end(),
                   {static_cast<int32_t>(before[axis]), static_cast<int32_t>(after[axis])});
    if (shape[axis] != kUnknown) shape[axis] += before[axis] + after[axis];
  }
  return emit("pad", {x, argument(value, x.dtype())}, {{"paddings", amounts}}, {shape, x.dtype()});
}

bool is_constant(const Call& pad) { return !pad.has("mode") || pad.text("mode") == "constant"; }

/// Reads each position of the padded axis from where the mode says.
Tensor pad_axis(const Call& call, Tensor x, int axis, const Operand& before, const Operand& after) {
  const Operand size = size_of(x, axis);
  const bool is_known = !size.is_tensor() && !before.is_tensor() && !after.is_tensor();
  const Tensor at =
      count_to(is_known ? Operand(size.scalar().integer() + before.scalar().integer() +
                                  after.scalar().integer())
                        : size + before + after) -
      before;
  const Tensor last = size - 1;
  if (is_constant(call)) {
    const Dims none = Dims::filled(x.rank(), 0);
    x = pad_with_number(x, none, none.replace(axis, 1), call.number("value"));
    return gather(x, where(less_than(at, 0), size, minimum(at, size)), axis);
  }
  const std::string& mode = call.text("mode");
  if (mode == "reflect") return gather(x, minimum(maximum(at, -at), 2 * last - at), axis);
  return gather(x, mode == "replicate" ? minimum(maximum(at, 0), last) : remainder(at, size), axis);
}

Tensor write_pad(const Call& call) {
  const Numbers before = call.numbers("before");
  const Numbers after = call.numbers("after");
  const auto is_plain = [](const Operand& amount) {
    return !amount.is_tensor() && std::in_range<uint16_t>(amount.scalar().integer());
  };
  if (is_constant(call) && std::ranges::all_of(before, is_plain) &&
      std::ranges::all_of(after, is_plain)) {
    return pad_with_number(call.x(), call.dims("before"), call.dims("after"), call.number("value"));
  }
  const auto is_zero = [](const Operand& amount) {
    return !amount.is_tensor() && amount.scalar().integer() == 0;
  };
  Tensor x = call.x();
  for (size_t axis = 0; axis < before.size(); ++axis) {
    if (is_zero(before[axis]) && is_zero(after[axis])) continue;
    x = pad_axis(call, x, static_cast<int>(axis), before[axis], after[axis]);
  }
  return x;
}

Tensor write_with_list(const Call& call, std::string_view name, std::string_view attribute) {
  return emit(name, {call.x(), vector_of(call.numbers(attribute))}, {}, call.out());
}

}  // namespace

Rules shape_rules() {
  using C = const Call&;
  return {
      {"reshape view_shape", +[](C c) { return write_with_list(c, "reshape", "shape"); }},
      {"broadcast_to", +[](C c) { return write_with_list(c, "expand", "shape"); }},
      {"unsqueeze",
       +[](C c) {
         return c.dims("axes").empty() ? c.x() : write_with_list(c, "unsqueeze", "axes");
       }},
      {"squeeze", write_squeeze},
      {"flatten", write_flatten},
      {"transpose", write_transpose},
      {"flip",
       +[](C c) {
         return c.dims("axis").empty()
                    ? c.x()
                    : emit("flip", {c.x()}, {{"axis", int32s(c.dims("axis"))}}, c.out());
       }},
      {"expand_as", +[](C c) { return expand_to(c.x(), sizes_of(c.inputs[1])); }},
      {"broadcast_tensors", +[](C c) { return broadcast(c.inputs); }},
      {"view_dtype",
       +[](C c) {
         require(c.x().dtype() == c.out().dtype, "Paddle has a kernel for it only in eager mode");
         return c.x();
       }},
      {"split", write_split},
      {"unstack", write_unstack},
      {"tensor_unfold", write_windows},
      {"pad", write_pad},
  };
}

}  // namespace umiak::pir_writer
