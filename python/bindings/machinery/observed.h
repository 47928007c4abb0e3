#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/core/function_ref.h"
#include "umiak/dispatch/observer.h"

namespace umiak::python {

[[gnu::cold]] nb::object run_observed(std::string_view op, FunctionRef<nb::object()> call);

/// Makes a call from Python, and shows its results to the observer if there is one. The calls
/// within it are not shown: a composition may well pass through an infinity.
template <class Call>
[[gnu::always_inline]] inline nb::object observed(std::string_view op, const Call& call) {
  if (observer.load(std::memory_order_relaxed) == nullptr) [[likely]]
    return call();
  return run_observed(op, call);
}

}  // namespace umiak::python
