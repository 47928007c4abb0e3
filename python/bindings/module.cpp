#include "bindings/machinery/api.h"
#include "bindings/machinery/errors.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/dtype.h"
#include "bindings/tensor/place.h"
#include "bindings/tensor/tensor.h"

NB_MODULE(_core, module) {
  using namespace umiak::python;
  // Functions and their defaults are never freed, by design.
  nb::set_leak_warnings(false);
  register_errors();
  await_unlocked_threads_at_exit();
  define_dtypes(module);
  define_places(module);
  Api api(module, define_tensor_class(module));
  Family::define_all(api);
}
