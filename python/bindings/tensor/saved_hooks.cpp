// `autograd.saved_tensors_hooks`: Python keeps the values that gradient rules need.

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "umiak/dispatch/grad_node.h"

namespace umiak::python {
namespace {

Pack packer(nb::handle pack, nb::handle unpack) {
  return [pack = held_for_any_thread(pack),
          unpack = held_for_any_thread(unpack)](const Tensor& value) -> Unpack {
    const Locked packing;
    const nb::object packed = call_back(pack.get(), nb::make_tuple(to_python(value)));
    return [unpack, packed = held_for_any_thread(packed)] {
      const Locked unpacking;
      return from_python<Tensor>(call_back(unpack.get(), nb::make_tuple(nb::handle(packed.get()))),
                                 {"saved_tensors_hooks", "the result of unpack_hook"});
    };
  };
}

const Family kSavedHooks([](Api& api) {
  api.internal("set_saved_hooks(pack, unpack)", "Sets this thread's pair of hooks, or None.",
               [](nb::handle pack, nb::handle unpack) {
                 exchange_pack(pack.is_none() ? Pack() : packer(pack, unpack));
               });
});

}  // namespace
}  // namespace umiak::python
