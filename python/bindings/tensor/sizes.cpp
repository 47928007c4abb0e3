// A tensor's sizes as Python reads them. Static code expects -1 for one that is unknown. Eager code
// that `jit.save` records does not, and would compute with the -1, so it gets a variable. umiak's
// own layers are written for both modes, and always get -1.

#include "bindings/tensor/sizes.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/origin.h"
#include "bindings/tensor/size_class.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/program.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/measure.h"

namespace umiak::python {
namespace {

/// They pass for integers, since the variables among them do so wherever an op takes one.
struct Sizes {
  nb::object list;
};

struct Size {
  nb::object number;
};

thread_local bool are_symbolic = false;

bool gives_symbols(const Tensor& x) {
  if (!are_symbolic || !x.shape().contains(kUnknown)) return false;
  PyFrameObject* caller = PyEval_GetFrame();
  return caller == nullptr || !is_own_code(reinterpret_cast<PyObject*>(caller));
}

nb::object as_size(const Tensor& variable) {
  return nb::module_::import_("umiak.jit._number").attr("Number")(to_python(variable));
}

}  // namespace

bool is_exporting() { return are_symbolic; }

template <>
struct Convert<Sizes> {
  static std::string type() { return "list[int]"; }
  static nb::object to(Sizes sizes) { return std::move(sizes.list); }
};

template <>
struct Convert<Size> {
  static std::string type() { return "int"; }
  static nb::object to(Size size) { return std::move(size.number); }
};

namespace {

Sizes shape_for_python(const Tensor& x) {
  Sizes sizes{size_list(x.shape())};
  if (!gives_symbols(x)) return sizes;
  const Tensor shape = shape_of(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape(axis) == kUnknown) sizes.list[axis] = as_size(getitem(shape, {int64_t{axis}}));
  }
  return sizes;
}

/// An integer that can be called for the shape, as PyTorch's `size` is. As in Paddle, a
/// program has a plain one.
nb::object element_count_of(const Tensor& x) {
  if (are_symbolic || x.is_symbol()) return to_python(x.size());
  static nb::handle type;
  if (!type.is_valid())
    type = nb::object(nb::module_::import_("umiak._runtime.count").attr("Count")).release();
  nb::object count = type(x.size());
  count.attr("_shape") = size_list(x.shape());
  return count;
}

Tensor loosen(const Tensor& x, const Shape& shape, const Tensors& sharing) {
  const auto pass_on = [](TensorList inputs) { return Tensors{inputs[0]}; };
  const Spec spec{shape, x.dtype()};
  Tensors inputs{x};
  inputs.insert(inputs.end(), sharing.begin(), sharing.end());
  return program_for({"while_loop"}, inputs)
      .record({"while_result", {}, pass_on, grad_enabled()}, inputs, {&spec, 1})[0];
}

const Family kSizes([](Api& api) {
  api.property("shape", "The size of each axis.", shape_for_python);
  api.property("size", "The number of elements.", [](const Tensor& self) {
    return Size{gives_symbols(self) ? as_size(numel(self)) : element_count_of(self)};
  });
  api.internal(
      "set_symbolic_sizes(on)",
      "Sets whether this thread reads unknown sizes as variables, and returns whether it did.",
      [](bool on) { return std::exchange(are_symbolic, on); });
  api.internal("has_symbolic_sizes()",
               "Returns whether this thread reads unknown sizes as variables.",
               [] { return are_symbolic; });
  api.internal("loosen(x, shape, sharing=())",
               "Returns `x` as a variable of a shape that knows less, and that eagerly would share "
               "memory with those others.",
               loosen);
});

}  // namespace
}  // namespace umiak::python
