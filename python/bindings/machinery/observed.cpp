#include "bindings/machinery/observed.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/autocast.h"
#include "bindings/machinery/gil.h"
#include "bindings/machinery/origin.h"
#include "umiak/dispatch/grad_node.h"
#include "umiak/dispatch/mode.h"

namespace umiak::python {
namespace {

/// An owned reference, under the GIL.
PyObject* callback = nullptr;
constinit thread_local int depth = 0;

struct Inside {
  Inside() { ++depth; }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { --depth; }
};

void show(const Observation& seen) {
  Tensors values;
  for (const Tensor& result : seen.results) {
    if (result.defined() && !result.is_symbol()) values.emplace_back(result.array());
  }
  if (values.empty()) return;
  const Locked gil;
  if (callback == nullptr) return;
  const Inside inside;
  const ModeGuard at_once({.grad_enabled = false});
  const bool is_gradient = seen.node != nullptr;
  const std::string origin = seen.origin.empty() ? find_origin() : std::string(seen.origin);
  // A new node comes after all that the call has made.
  const uint64_t sequence = is_gradient ? seen.node->sequence() : LeafNode().sequence();
  call_back(nb::borrow(callback), nb::make_tuple(to_python(std::string(seen.op)), to_python(values),
                                                 to_python(origin), sequence, is_gradient));
}

const Family kObserved([](Api& api) {
  api.internal("set_observer(callback)",
               "Has `callback(op, results, origin, sequence, is_gradient)` see all results. "
               "Returns the present sequence.",
               [](nb::handle next) {
                 Py_XSETREF(callback, next.is_none() ? nullptr : next.inc_ref().ptr());
                 observer = next.is_none() ? nullptr : show;
                 return static_cast<int64_t>(LeafNode().sequence());
               });
});

}  // namespace

nb::object run_observed(std::string_view op, FunctionRef<nb::object()> call) {
  nb::object result;
  {
    const Inside inside;
    result = call();
  }
  if (depth > 0) return result;
  Tensors results;
  for_tensors(result, [&](const Tensor& x) { results.push_back(x); });
  show({op, results});
  return result;
}

}  // namespace umiak::python
