#include "umiak/ops/nn/dropout.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/loose.h"
#include "bindings/ops/channels.h"
#include "umiak/ops/computed/call.h"
#include "umiak/ops/elementwise/in_place.h"

namespace umiak::python {
namespace {

void define_for_channels(Api& api, std::string_view name, const std::string& format) {
  const int rank = static_cast<int>(format.size());
  api.functional(
      std::string(name) + "(x, p=0.5, training=True, data_format='" + format + "', name=None)",
      "Returns `dropout` of whole channels, drawn for each sample.",
      [name, rank](const Data& x, double p, bool training, Channels channels) {
        const Check check{name};
        check.value(x.rank() == rank, "needs an input of rank ", rank, ", got shape ", x.shape());
        return dropout(x, {p, {0, channel_axis(check, x, channels)}, training});
      });
}

const Family kDropout([](Api& api) {
  api.functional(
      "dropout(x, p=0.5, axis=None, training=True, inplace=False, mode='upscale_in_train', "
      "name=None)",
      "Returns `x` with each element zeroed with probability `p` in training. With `axis`, draws "
      "differ only along those axes. Training divides the rest by `1 - p`, or with the mode "
      "'downscale_in_infer', inference multiplies by it.",
      [](const Data& x, const Real& p, const std::optional<Dims>& axes, bool training, bool inplace,
         const std::string& mode) {
        const Check check{"dropout"};
        const bool upscale = mode == "upscale_in_train";
        check.value(upscale || mode == "downscale_in_infer",
                    "mode must be 'upscale_in_train' or 'downscale_in_infer', got '", mode, "'");
        check.value(!axes || !axes->empty(), "axis must name at least one axis");
        const DropoutOptions options{p.known(), axes.value_or(Dims()), training,
                                     upscale ? DropoutMode::Upscale : DropoutMode::Downscale};
        const auto run = [](const Tensor& v, DropoutOptions how, double share) {
          how.p = share;
          return dropout(v, how);
        };
        const auto apply = [&](const Tensor& v, const Operand&) {
          return computed::call(check.op, "options, p", computed::kLikeFirst, run, v, options, p);
        };
        return inplace ? update_in_place(check.op, x, 0, apply) : apply(x, 0);
      });
  api.functional("alpha_dropout(x, p=0.5, training=True, name=None)",
                 "Returns a dropout for SELU, which keeps a mean of 0 and a variance of 1.",
                 [](const Tensor& x, double p, bool training) {
                   return dropout(x, {p, {}, training, DropoutMode::Alpha});
                 });
  api.functional("feature_alpha_dropout(x, p=0.5, training=True, name=None)",
                 "Returns `alpha_dropout` of whole channels, drawn for each sample.",
                 [](const Tensor& x, double p, bool training) {
                   return dropout(x, {p, {0, 1}, training, DropoutMode::Alpha});
                 });
  define_for_channels(api, "dropout2d", "NCHW");
  define_for_channels(api, "dropout3d", "NCDHW");
});

}  // namespace
}  // namespace umiak::python
