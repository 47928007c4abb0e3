#include "bindings/machinery/api.h"
#include "umiak/dispatch/fusion/recipe.h"

namespace umiak::python {
namespace {

const Family kFusion([](Api& api) {
  api.internal("enable_fusion(on)", "Sets whether static functions and programs fuse their ops.",
               [](bool on) { fusion_is_enabled = on; });
  api.internal(
      "exchange_fusing(on)",
      "Sets whether this thread fuses, if that is enabled. Returns whether it did.",
      [](bool on) { return std::exchange(FusionGuard::is_on(), on && fusion_is_enabled); });
  api.internal("compute_heavy_values()",
               "Computes the deferred values that keep more memory alive than they would take.",
               compute_heavy_values);
  api.internal("exchange_fusion_sizes(least, tile)",
               "Sets the fewest elements that are deferred, and those of a tile. Returns the old.",
               [](int64_t least, int64_t tile) {
                 Check{"fusion"}.value(least > 0 && tile > 0, "its sizes must be positive");
                 const FusionSizes before = std::exchange(fusion_sizes, {least, tile});
                 return nb::make_tuple(before.least, before.tile);
               });
  api.internal("is_deferred(tensor)", "Returns whether its values have yet to be computed.",
               [](const Tensor& tensor) { return tensor.is_deferred(); });
});

}  // namespace
}  // namespace umiak::python
