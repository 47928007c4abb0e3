#include "umiak/kernels/cuda/fold_elements.h"
#include "umiak/kernels/cuda/running.h"
#include "umiak/kernels/float_range.h"

namespace umiak::cuda {
namespace {

Combiner combiner_for(Reduction kind) {
  if (kind == Reduction::Max) return {Combine::Max};
  if (kind == Reduction::Min) return {Combine::Min};
  return {kind == Reduction::Product ? Combine::Multiply : Combine::Add};
}

/// The extreme of no integers is the opposite bound of their own dtype.
template <class T>
T identity_for(Combiner op, DType dtype) {
  return visit_dtype(dtype, [&]<class S>() {
    if constexpr (std::is_integral_v<S>) {
      if (op.kind == Combine::Max) return convert<T>(std::numeric_limits<S>::min());
      if (op.kind == Combine::Min) return convert<T>(std::numeric_limits<S>::max());
    }
    return op.identity<T>();
  });
}

int64_t length_of(const Array& x, const Dims& axes) {
  int64_t length = 1;
  for (const int64_t axis : axes) length *= x.shape(static_cast<int>(axis));
  return length;
}

template <class T, class Op>
void reduce_as(Op op, T identity, bool averages, const Array& x, const Dims& axes,
               const Array& out) {
  using Count = std::conditional_t<ComplexElement<T>, double, T>;
  const auto count =
      static_cast<Count>(std::max<int64_t>(length_of(x, axes), std::is_integral_v<T>));
  fold_elements<T, 1>(x.shape(), axes, {&x}, identity, op,
                      for_every_result([] UMIAK_DEVICE(const std::array<T, 1>& v) { return v[0]; }),
                      [=, to = Elements<T>(out)] UMIAK_DEVICE(int64_t result, T total) {
                        to.store(averages ? total / count : total, result);
                      });
}

/// A second sum, of shrunk terms, stands in where the first overflows.
template <class T>
void floating_mean(const Array& x, const Dims& axes, const Array& out) {
  using Range = FloatRange<T>;
  const auto count = static_cast<T>(length_of(x, axes));
  fold_elements<T, 1>(x.shape(), axes, {&x}, Sums<T>{}, Add(),
                      for_every_result([] UMIAK_DEVICE(const std::array<T, 1>& v) {
                        return Sums<T>{v[0], v[0] * Range::kShrink};
                      }),
                      [=, to = Elements<T>(out)] UMIAK_DEVICE(int64_t result, Sums<T> sums) {
                        to.store(math::isfinite(sums.first) ? sums.first / count
                                                            : sums.second / count * Range::kGrow,
                                 result);
                      });
}

void reduce(Reduction kind, const Array& x, const Dims& axes, const Array& out) {
  const Combiner op = combiner_for(kind);
  const bool averages = kind == Reduction::Mean;
  if (averages && is_floating(x.dtype())) {
    return visit_real(x.dtype(), [&]<class T>() { floating_mean<T>(x, axes, out); });
  }
  if (op.kind == Combine::Add && compute_dtype(x.dtype()) == DType::Float32) {
    return reduce_as(Add(), 0.0F, averages, x, axes, out);
  }
  visit_total(x.dtype(), [&]<class T>() {
    reduce_as(op, identity_for<T>(op, x.dtype()), averages, x, axes, out);
  });
}

template <class T>
struct Found {
  T value;
  int64_t position;
};

/// A NaN beats every number, and the earlier of two equals wins.
struct Better {
  bool largest;

  template <class T>
  UMIAK_DEVICE Found<T> operator()(Found<T> a, Found<T> b) const {
    using element::is_nan;
    if (a.value == b.value || (is_nan(a.value) && is_nan(b.value))) {
      return a.position < b.position ? a : b;
    }
    return is_nan(a.value) || (largest ? a.value > b.value : a.value < b.value) ? a : b;
  }
};

template <class T>
void arg_reduce_as(Reduction kind, const Array& x, int axis, const Array& out) {
  fold(
      Folding<1>(x.shape(), {axis}, {&x}), Found<T>{combiner_for(kind).identity<T>(), INT64_MAX},
      Better{kind == Reduction::Max},
      [from = Elements<T>(x)] UMIAK_DEVICE(Offsets<1> at, int64_t position) {
        return Found<T>{from.load(at[0]), position};
      },
      [to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t result, Found<T> best) {
        to[result] = best.position;
      });
}

void arg_reduce(Reduction kind, const Array& x, int axis, const Array& out) {
  if (!is_floating(x.dtype())) return arg_reduce_as<int64_t>(kind, x, axis, out);
  visit_real(x.dtype(), [&]<class T>() { arg_reduce_as<T>(kind, x, axis, out); });
}

/// Scans the middle axis of arrays of rank 3. A long line is cut into pieces, whose own totals are
/// scanned first. CUB's single pass would not add floats in the same order each time.
template <class T>
void scan_as(Combiner op, const Array& x, const Array& out) {
  constexpr int64_t kPiece = 32;
  const int64_t length = x.shape(1);
  const int64_t piece = x.size() / length < kFullLoad / 8 && length > 4 * kPiece ? kPiece : length;
  const int64_t count = divide_up(length, piece);
  const Shape pieces = x.shape().replace(1, count);
  const Array totals = fresh(count > 1 ? pieces : Shape{0}, dtype_of<T>());
  const auto by_piece = [&](const Array& of) {
    return of.strides().replace(1, of.stride(1) * piece);
  };
  const Walk<3> walk(pieces, {by_piece(x), by_piece(out), Dims{0, piece, 0}});
  const Offsets<3> steps{x.stride(1), out.stride(1), x.shape(2)};
  const Elements<T> from(x);
  const Elements<T> to(out);
  const T identity = op.identity<T>();
  T* before = pointer<T>(totals);

  for (const bool is_last : {false, true}) {
    if (!is_last && count == 1) continue;
    launch(element_count(pieces), [=] UMIAK_DEVICE(int64_t item) {
      const auto [source, target, first] = walk(item);
      T total = is_last && first > 0 ? before[item - steps[2]] : identity;
      for (int64_t j = 0; j < piece && first + j < length; ++j) {
        total = op(total, from.load(source + j * steps[0]));
        if (is_last) to.store(total, target + j * steps[1]);
      }
      if (!is_last) before[item] = total;
    });
    if (!is_last) scan_as<T>(op, totals, totals);
  }
}

void scan(Reduction kind, const Array& x, int axis, bool reverse, const Array& out) {
  if (out.size() == 0) return;
  const int64_t length = x.shape(axis);
  const int64_t outer = element_count(x.shape().slice(0, axis));
  const auto lines = [&](const Array& of) {
    const Array three = kernels().reshape(of, {outer, length, x.size() / outer / length});
    return reverse ? three.slice(1, length - 1, length, -1) : three;
  };
  const auto run = is_complex(x.dtype())    ? scan_as<Complex>
                   : is_floating(x.dtype()) ? scan_as<double>
                                            : scan_as<int64_t>;
  run(combiner_for(kind), lines(x), lines(out));
}

}  // namespace

void install(ReductionKernels& table) {
  table.reduce.function = reduce;
  table.arg_reduce.function = arg_reduce;
  table.scan.function = scan;
  table.arg_scan.function = arg_scan;
  table.logcumsumexp.function = logcumsumexp;
}

}  // namespace umiak::cuda
