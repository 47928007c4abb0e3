#include "bindings/machinery/results.h"

#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/program.h"
#include "umiak/ops/elementwise/in_place.h"

namespace umiak::python {
namespace {

/// Gives a variable the whole of a value, whose size may prove to be another than its own.
Tensor assign_variable(const Tensor& variable, const Tensor& value) {
  const bool is_trained = variable.needs_gradient() && variable.is_leaf();
  const auto take = [](TensorList inputs) { return Tensors{inputs[1]}; };
  const Tensors inputs{variable, value};
  Program& program = program_for({"assign"}, inputs);
  variable.rebind(
      program.record({"assign", {}, take, grad_enabled() && !is_trained, true}, inputs, {})[0]);
  return variable;
}

}  // namespace

Tensor replace_in_place(std::string_view op, const Tensor& target, const Tensor& result) {
  const bool trained = target.needs_gradient() && target.is_leaf();
  Check{op}.value(!trained || !grad_enabled(),
                  "cannot change a leaf tensor that needs its gradient, except under no_grad");
  const bool is_frozen = target.is_leaf() && target.edge().node && !result.needs_gradient();
  if ((trained || is_frozen) && result.is_dense()) return (replace_value(target, result), target);
  target.rebind(result);
  if (trained) target.set_stop_gradient(false);
  return target;
}

Tensor store(std::string_view op, const Tensor& target, const Tensor& value) {
  const bool fits = agree(target.shape(), value.shape()) && target.dtype() == value.dtype();
  if (!fits) return replace_in_place(op, target, value);
  return target.is_symbol() ? assign_variable(target, value) : copy_in_place(target, value);
}

Tensor placed(const Tensor& x, Place place) { return x.is_symbol() ? x : to_place(x, place); }

bool ResultKeywords::take(std::string_view keyword, nb::handle value) {
  const Argument argument{function_, keyword};
  if (keyword == "out") {
    if (value.is_none()) return true;
    from_python<Tensors>(value, argument);
    out_ = value;
  } else if (takes_dtype_ && keyword == "requires_grad") {
    requires_grad_ = from_python<bool>(value, argument);
  } else if (takes_dtype_ && keyword == "device") {
    device_ = from_python<std::optional<Place>>(value, argument);
  } else if (takes_dtype_ && keyword == "pin_memory") {
    pinned_ = from_python<bool>(value, argument);
  } else {
    return false;
  }
  return true;
}

nb::object ResultKeywords::deliver(nb::object result) const {
  Tensors values = from_python<Tensors>(result, {function_, "its result"});
  if (device_ || pinned_) {
    const Place place = pinned_ ? Place{Device::Pinned} : device_.value_or(Place{});
    for (Tensor& value : values) value = placed(value, place);
    result = is_sequence(result) ? to_python(values) : to_python(values[0]);
  }
  if (requires_grad_ && !out_.is_valid() && as_tensor(result) != nullptr &&
      !values[0].is_symbol() && values[0].stop_gradient()) {
    // A function with nothing to do returns its input, whose own flag must stay.
    values[0] = values[0].detach();
    result = to_python(values[0]);
  }
  if (out_.is_valid()) {
    const Tensors targets = from_python<Tensors>(out_, {function_, "out"});
    Check{function_}.value(targets.size() == values.size(), "has ", values.size(),
                           " results, and `out` has ", targets.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = store(function_, targets[i], values[i]);
    result = nb::borrow(out_);
  }
  for (const Tensor& value : values) {
    if (requires_grad_) value.set_stop_gradient(false);
  }
  return result;
}

}  // namespace umiak::python
