#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/running.h"
#include "umiak/kernels/scan_steps.h"

namespace umiak::cuda {
namespace {

/// A few long lines are cut into pieces of the root of their length. A first pass folds each piece,
/// and in the second each starts from the totals of those before it.
template <class Step>
void scan_with(Step step, const Array& x, int axis, bool reverse, const Array& out) {
  if (out.size() == 0) return;
  using State = typename Step::State;
  const int64_t length = x.shape(axis);
  const int64_t lines = x.size() / length;
  const int64_t inner = element_count(x.shape().slice(axis + 1, x.rank()));
  const int64_t piece = lines < kFullLoad / 8 ? std::llround(std::sqrt(length)) : length;
  const int64_t pieces = divide_up(length, piece);
  const Array elements = kernels().contiguous(x);
  const Array room = room_for<State>(lines * pieces);
  const Elements<typename Step::Input> from(elements);
  const Elements<typename Step::Output> to(out);
  State* totals = pointer<State>(room);

  for (const bool is_last : {false, true}) {
    if (!is_last && pieces == 1) continue;
    launch(lines * pieces, [=] UMIAK_DEVICE(int64_t item) {
      const int64_t line = item % lines;
      const int64_t first = item / lines * piece;
      const bool goes_on = is_last && first > 0;
      State state = goes_on ? totals[line] : State{};
      for (int64_t i = line + lines; goes_on && i < item; i += lines)
        state = step.join(state, totals[i]);
      for (int64_t j = first; j < first + piece && j < length; ++j) {
        const int64_t position = reverse ? length - 1 - j : j;
        const int64_t offset = (line / inner * length + position) * inner + line % inner;
        const State own = Step::read(from.load(offset), position);
        state = goes_on || j > first ? step.join(state, own) : own;
        if (is_last) to.store(Step::result(state), offset);
      }
      if (!is_last) totals[item] = state;
    });
  }
}

}  // namespace

void arg_scan(Reduction kind, const Array& x, int axis, const Array& out) {
  const bool is_max = kind == Reduction::Max;
  if (is_floating(x.dtype())) return scan_with(RunningExtreme<double>{is_max}, x, axis, false, out);
  scan_with(RunningExtreme<int64_t>{is_max}, x, axis, false, out);
}

void logcumsumexp(const Array& x, int axis, bool reverse, const Array& out) {
  scan_with(RunningLogSum{}, x, axis, reverse, out);
}

}  // namespace umiak::cuda
