#include "umiak/kernels/cpu/reduction/running.h"

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/loops/fold.h"
#include "umiak/kernels/scan_steps.h"

namespace umiak::cpu {
namespace {

constexpr int64_t kGrain = int64_t{1} << 13;

/// Neighbouring lines advance together, so that they share what is read into the cache.
constexpr int64_t kBand = 64;

template <class Step>
void scan_with(Step step, const Array& x, int axis, bool reverse, const Array& out) {
  if (out.size() == 0) return;
  using Input = typename Step::Input;
  const Array elements = copies().contiguous(x, dtype_of<Input>());
  const Shape sizes = split_around(x.shape(), axis, axis + 1);
  const int64_t length = sizes[1];
  const int64_t inner = sizes[2];
  const int64_t bands = (inner + kBand - 1) / kBand;
  const int64_t grain = grain_for(kGrain, length * std::min(inner, kBand));
  parallel_for(sizes[0] * bands, grain, [&](int64_t begin, int64_t end) {
    std::array<typename Step::State, kBand> states{};
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % bands * kBand;
      const auto width = static_cast<size_t>(std::min(kBand, inner - column));
      for (int64_t j = 0; j < length; ++j) {
        const int64_t position = reverse ? length - 1 - j : j;
        const int64_t start = (task / bands * length + position) * inner + column;
        const Input* from = elements.data<Input>() + start;
        auto* to = out.data<typename Step::Output>() + start;
        for (size_t i = 0; i < width; ++i) {
          const auto own = Step::read(from[i], position);
          states[i] = j == 0 ? own : step.join(states[i], own);
          to[i] = Step::result(states[i]);
        }
      }
    }
  });
}

}  // namespace

void arg_scan(Reduction kind, const Array& x, int axis, const Array& out) {
  const bool is_max = kind == Reduction::Max;
  if (is_floating(x.dtype())) return scan_with(RunningExtreme<double>{is_max}, x, axis, false, out);
  scan_with(RunningExtreme<int64_t>{is_max}, x, axis, false, out);
}

void logcumsumexp(const Array& x, int axis, bool reverse, const Array& out) {
  const Array wide({out.shape(), DType::Float64}, out.place());
  scan_with(RunningLogSum{}, x, axis, reverse, wide);
  copies().copy(wide, out);
}

}  // namespace umiak::cpu
