#include "umiak/ops/shape/shape.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/results.h"
#include "umiak/ops/computed/call.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/copy.h"

namespace umiak::python {
namespace {

/// Defines a view, and the in-place form that makes `x` itself that view.
template <class... Options>
void define_view(Api& api, const std::string& name, const std::string& parameters, std::string doc,
                 Tensor (*make)(const Tensor&, Options...)) {
  api.method(name + parameters, std::move(doc), make);
  api.method(name + "_" + parameters,
             "Gives `x` the shape that `" + name + "` would, and returns it.",
             [make, label = name + "_"](const Tensor& x, Options... options) {
               return replace_in_place(label, x, make(x, options...));
             });
}

/// Paddle's `reshape` and `flatten` copy a tensor of rank 0 to give it an axis.
Tensor reshape_to(const Tensor& x, const Integers& shape) {
  return computed::reshape(x.rank() == 0 && shape.size() > 0 ? clone(x) : x, shape);
}

Tensor flatten_axes(const Tensor& x, int64_t first, int64_t last) {
  return flatten(x.rank() == 0 ? clone(x) : x, first, last);
}

Tensors unbind(const Tensor& x, int64_t axis) {
  const int along = Check{"unbind"}.axis(axis, x.rank());
  if (x.size() == 0 || x.shape(along) == kUnknown) return unstack(x, along);
  Index index(static_cast<size_t>(along) + 1, Slice{});
  Tensors views;
  for (int64_t position = 0; position < x.shape(along); ++position) {
    index.back() = position;
    views.push_back(getitem(x, index));
  }
  return views;
}

Tensor squeeze_some(const Tensor& x, const std::optional<Integers>& axes) {
  return computed::along("squeeze", "axes", squeeze, x, axes.value_or(Integers()));
}

Tensor unsqueeze_at(const Tensor& x, const Integers& axes) {
  return computed::along("unsqueeze", "axes", unsqueeze, x, axes);
}

Tensor permute(const Tensor& x, const Integers& perm) {
  return computed::along("transpose", "perm", transpose, x, perm);
}

/// `x.transpose(0, 1)` exchanges two axes, where `x.transpose([0, 1])` gives their new order.
Tensor transpose_or_swap(const Tensor& x, nb::handle args, const std::optional<Integers>& perm,
                         std::optional<int64_t> first, std::optional<int64_t> second) {
  const Check check{"transpose"};
  const size_t count = nb::len(args);
  const bool swaps = first || second || count == 2;
  check.type(perm.has_value() == (count == 0 && !swaps), "needs perm, once");
  if (perm) return permute(x, *perm);
  const Argument argument{check.op, "perm"};
  if (!swaps)
    return permute(x, from_python<Integers>(count == 1 ? nb::handle(args[0]) : args, argument));
  Dims axes = from_python<Dims>(args, argument);
  if (first) axes.push_back(*first);
  if (second) axes.push_back(*second);
  check.type(axes.rank() == 2, "exchanges two axes, got ", axes);
  return swapaxes(x, axes[0], axes[1]);
}

Tensor view_as(const Tensor& x, nb::handle args, nb::handle named) {
  const Argument argument{"view", "shape_or_dtype"};
  Check{"view"}.type(named.is_none() || nb::len(args) == 0, "needs one shape or dtype");
  const nb::object wanted =
      nb::len(args) == 1 ? nb::object(args[0]) : nb::borrow(named.is_none() ? args : named);
  const bool is_shape = is_sequence(wanted) || PyLong_Check(wanted.ptr()) || as_tensor(wanted);
  return is_shape ? computed::view(x, from_python<Integers>(wanted, argument))
                  : view(x, from_python<DType>(wanted, argument));
}

Tensors split_into(const Tensor& x, nb::handle parts, const Integer& axis) {
  const Argument argument{"split", "num_or_sections"};
  if (!is_sequence(parts))
    return computed::split(x, from_python<int64_t>(parts, argument), {}, axis);
  const Lengths sizes = from_python<Lengths>(parts, argument);
  return computed::split(x, std::ssize(sizes), sizes, axis);
}

/// One tensor alone is refused: its caller may well mean the list of its rows.
Tensors parts_in(nb::handle list, std::string_view function) {
  const Argument argument{function, "x"};
  if (!is_sequence(list)) argument.refuse(list, "a list of tensors");
  return from_python<Tensors>(list, argument);
}

void define_views(Api& api) {
  define_view(api, "reshape", "(x, shape, name=None)",
              "Returns the elements under another shape, in which -1 takes what is left and 0 "
              "copies a size; a view where strides allow.",
              reshape_to);
  define_view(api, "squeeze", "(x, axis=None, name=None)",
              "Returns a view without the given axes of size 1, or without all of them.",
              squeeze_some);
  define_view(api, "unsqueeze", "(x, axis, name=None)",
              "Returns a view with axes of size 1 inserted, one after the other.", unsqueeze_at);
  define_view(api, "flatten", "(x, start_axis=0, stop_axis=-1, name=None)",
              "Returns `x` with the axes from `start_axis` to `stop_axis` made one.", flatten_axes);
  api.method("view(x, *args, shape_or_dtype=None, name=None)",
             "Returns the same memory under another shape or dtype.", view_as);
  for (const std::string name : {"transpose", "swapaxes"}) {
    api.method(name + "(x, *args, perm=None, dim0=None, dim1=None, name=None)",
               "Returns a view with its axes in the order `perm`, or with two of them exchanged.",
               transpose_or_swap);
  }
  api.method("permute(x, perm)", "Returns a view with its axes in the order `perm`.", permute);
  api.method("moveaxis(x, source, destination, name=None)",
             "Returns a view with each axis of `source` at its `destination`.", moveaxis);
  api.method("t(input, name=None)", "Returns the transpose of a matrix, as a view.",
             [](const Tensor& x) {
               Check{"t"}.value(x.rank() <= 2, "needs at most two axes, got shape ", x.shape());
               return reverse_axes(x);
             });
  api.property("T", "A view with the axes in reverse order.", reverse_axes);
  api.property("mT", "A view with the last two axes exchanged.",
               [](const Tensor& x) { return swapaxes(x, -2, -1); });
}

void define_copies(Api& api) {
  const std::string expands = "Returns a copy repeated to fill `shape`, in which -1 keeps a size.";
  api.method("expand(x, shape, name=None)", expands, computed::expand);
  api.method("broadcast_to(x, shape, name=None)", expands, computed::expand);
  api.method("expand_as(x, y, name=None)", "Returns a copy repeated to fill the shape of `y`.",
             expand_as);
  api.function("broadcast_shape(x_shape, y_shape)", "Returns the shape to which both broadcast.",
               [](const Shape& a, const Shape& b) {
                 return broadcast_shapes(Check{"broadcast_shape"}, a, b);
               });
  api.function("broadcast_tensors(input, name=None)",
               "Returns a copy of each tensor in the shape to which they all broadcast.",
               [](const Tensors& tensors) { return broadcast_tensors(tensors); });
  api.method("tile(x, repeat_times, name=None)",
             "Returns `x` laid side by side so many times along each of the last axes.",
             computed::tile);
  api.method("flip(x, axis, name=None)", "Returns a copy in reverse order along the given axes.",
             flip);
}

void define_joins(Api& api) {
  api.function("concat(x, axis=0, name=None)",
               "Returns the tensors joined along one of their axes.",
               [](nb::handle x, const Integer& axis) {
                 return computed::along("concat", "axis", concat, parts_in(x, "concat"), axis);
               });
  api.function("stack(x, axis=0, name=None)", "Returns the tensors joined along a new axis.",
               [](nb::handle x, int64_t axis) { return stack(parts_in(x, "stack"), axis); });
  api.method("split(x, num_or_sections, axis=0, name=None)",
             "Returns copies of so many equal parts of an axis, or of parts of the listed sizes.",
             split_into);
  api.method("chunk(x, chunks, axis=0, name=None)", "Returns copies of equal parts of an axis.",
             [](const Tensor& x, int64_t count, const Integer& axis) {
               return computed::split(x, count, {}, axis);
             });
  api.method("unstack(x, axis=0, num=None)",
             "Returns a copy of each position of an axis, without that axis.", unstack);
  api.method("unbind(input, axis=0)",
             "Returns a view of each position of an axis, without that axis.", unbind);
}

const Family kShape([](Api& api) {
  define_views(api);
  define_copies(api);
  define_joins(api);
});

}  // namespace
}  // namespace umiak::python
