#include "umiak/ops/shape/pad.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/ops/channels.h"
#include "umiak/ops/computed/sizes.h"

namespace umiak::python {
namespace {

constexpr Check kCheck{"pad"};

PadMode parse_mode(const std::string& mode) {
  if (mode == "reflect") return PadMode::Reflect;
  if (mode == "replicate") return PadMode::Replicate;
  if (mode == "circular") return PadMode::Circular;
  kCheck.value(mode == "constant",
               "mode must be 'constant', 'reflect', 'replicate' or 'circular', got '", mode, "'");
  return PadMode::Constant;
}

/// In Paddle, the number of pairs decides which axes they are for.
Tensor pad_by_pairs(const Tensor& x, const Lengths& amounts, const std::string& name,
                    const Number& value, std::optional<Channels> channels, bool from_left) {
  const PadMode mode = parse_mode(name);
  const int rank = x.rank();
  const int64_t pairs = std::ssize(amounts) / 2;
  kCheck.value(amounts.size() % 2 == 0 && pairs <= rank, "needs a pair of amounts for each of up ",
               "to ", rank, " axes, got ", amounts.size(), " numbers");
  const bool spatial = pairs == rank - 2;
  kCheck.value(mode == PadMode::Constant || spatial, "mode '", name,
               "' needs a pair of amounts for each axis of ", x.shape(),
               " but those of samples and channels, got ", amounts.size(), " numbers");
  const int last = rank - (spatial && channels == Channels::Last ? 2 : 1);
  Integers before(Dims::filled(rank, 0));
  Integers after = before;
  for (int pair = 0; pair < pairs; ++pair) {
    const auto axis = static_cast<size_t>(pairs == rank && from_left ? pair : last - pair);
    before.set(axis, amounts[2 * static_cast<size_t>(pair)]);
    after.set(axis, amounts[2 * static_cast<size_t>(pair) + 1]);
  }
  return computed::pad(x, before, after, mode, value);
}

const Family kPad([](Api& api) {
  api.functional(
      "pad(x, pad, mode='constant', value=0.0, data_format=None, pad_from_left_axis=True, "
      "name=None)",
      "Returns `x` with margins. `pad` holds pairs of amounts, before and after. A pair for each "
      "axis starts at the first, unless `pad_from_left_axis` is false. A pair for each spatial "
      "axis starts at the last of those, and any other number at the very last axis.",
      pad_by_pairs);
});

}  // namespace
}  // namespace umiak::python
