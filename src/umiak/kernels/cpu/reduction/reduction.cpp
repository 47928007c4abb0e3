#include "umiak/kernels/reduction.h"

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/reduction/running.h"
#include "umiak/kernels/float_range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/reduction/reduction.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;

/// For integers, which the compiler may reorder and so vectorises itself, and complex numbers.
template <class Fold, class T, class Total>
void fold_plainly(const Panel& panel) {
  const T* __restrict x = reinterpret_cast<const T*>(panel.x);
  Total* __restrict out = reinterpret_cast<Total*>(panel.out);
  const int64_t count = panel.count;
  const int64_t length = panel.length;
  if (panel.rows) {
    for (int64_t i = 0; i < count; ++i, x += panel.stride) {
      Total total = Fold::template kIdentity<Total>;
      for (int64_t j = 0; j < length; ++j) total = Fold::scalars(total, static_cast<Total>(x[j]));
      out[i * panel.out_step] = total;
    }
  } else {
    std::fill_n(out, count, Fold::template kIdentity<Total>);
    for (int64_t j = 0; j < length; ++j, x += panel.stride) {
      for (int64_t i = 0; i < count; ++i) out[i] = Fold::scalars(out[i], static_cast<Total>(x[i]));
    }
  }
}

constexpr Folding uniform(PanelFold fold) { return {fold, fold}; }

template <class Fold, class Stored, class T = Compute<Stored>>
constexpr Folding floating() {
  return {fold_panel<Fold, T, Unchanged<T>, Stored>, fold_panel<Fold, T>};
}

/// Integers add and multiply without a sign, so that they wrap. Complex64 does so in complex128,
/// which makes up for its single chain.
template <class Fold>
Folding arithmetic(DType dtype) {
  using Complex = std::complex<double>;
  return visit_dtype(dtype, []<class T>() -> Folding {
    if constexpr (FloatingElement<T>) {
      return floating<Fold, T>();
    } else if constexpr (ComplexElement<T>) {
      return {fold_plainly<Fold, T, Complex>, fold_plainly<Fold, Complex, Complex>};
    } else {
      using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
      return {fold_plainly<Fold, Stored, uint64_t>, fold_plainly<Fold, int64_t, uint64_t>};
    }
  });
}

/// Calls `visitor` with the type in which elements of a real dtype are compared.
template <class Visitor>
auto visit_ordered(DType dtype, const Visitor& visitor) {
  return visit_dtype(dtype, [&]<class T>() {
    if constexpr (std::is_same_v<T, bool> || ComplexElement<T>) {
      return visitor.template operator()<uint8_t>();
    } else {
      return visitor.template operator()<Compute<T>>();
    }
  });
}

template <class Fold>
Folding choice(DType dtype) {
  if (dtype == DType::Float16) return floating<Fold, Float16>();
  if (dtype == DType::BFloat16) return floating<Fold, BFloat16>();
  return visit_ordered(dtype, []<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      return floating<Fold, T>();
    } else {
      return uniform(fold_plainly<Fold, T, T>);
    }
  });
}

Folding folding_for(Reduction kind, DType dtype) {
  if (kind == Reduction::Max) return choice<Largest>(dtype);
  if (kind == Reduction::Min) return choice<Smallest>(dtype);
  return kind == Reduction::Product ? arithmetic<Multiplying>(dtype) : arithmetic<Adding>(dtype);
}

DType total_dtype(Reduction kind, DType dtype) {
  if (kind == Reduction::Max || kind == Reduction::Min || is_floating(dtype)) {
    return compute_dtype(dtype);
  }
  return is_complex(dtype) ? DType::Complex128 : DType::Int64;
}

template <class T>
void divide_all(T* totals, int64_t size, int64_t count) {
  const auto divisor = static_cast<T>(count);
  for (int64_t i = 0; i < size; ++i) totals[i] /= divisor;
}

void take_means(const Array& totals, int64_t count) {
  if (totals.dtype() == DType::Float32) {
    divide_all(totals.data<float>(), totals.size(), count);
  } else if (totals.dtype() == DType::Int64) {
    divide_all(totals.data<int64_t>(), totals.size(), std::max<int64_t>(count, 1));
  } else {
    divide_all(totals.data<double>(), totals.byte_size() / item_size(DType::Float64), count);
  }
}

template <class T>
struct Shrunk {
  explicit Shrunk(double /*parameter*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const {
    return hn::Mul(v, splat(FloatRange<T>::kShrink));
  }
};

/// Takes each of the `means` that is not finite again, from shrunk terms.
template <class Stored, class T = Compute<Stored>>
void redo_overflowed(const Array& x, const Dims& axes, const Array& means) {
  T* found = means.data<T>();
  const int64_t size = means.size();
  // A product with zero is NaN for all but finite numbers.
  const auto probe = [found](auto at) HWY_ATTR { return hn::Mul(at.load(found), splat<T>(0)); };
  if (fold_run<Adding, T>(size, probe) == 0) return;
  const Array shrunk(means.spec(), means.place());
  fold_axes({fold_panel<Adding, T, Shrunk<T>, Stored>, fold_panel<Adding, T>}, x, axes, shrunk);
  take_means(shrunk, folded_count(x.shape(), axes));
  for (int64_t i = 0; i < size; ++i) {
    if (!std::isfinite(found[i])) found[i] = shrunk.data<T>()[i] * FloatRange<T>::kGrow;
  }
}

void reduce(Reduction kind, const Array& x, const Dims& axes, const Array& out) {
  // Bool compares as uint8, whose identity for Min is not a bool.
  if (x.dtype() == DType::Bool && x.size() == 0 && kind == Reduction::Min) {
    return copies().fill(true, out);
  }
  const DType dtype = total_dtype(kind, x.dtype());
  const Array totals = dtype == out.dtype() ? out : Array({out.shape(), dtype}, out.place());
  fold_axes(folding_for(kind, x.dtype()), x, axes, totals);
  if (kind == Reduction::Mean) {
    take_means(totals, folded_count(x.shape(), axes));
    // No sum of float16 overflows float32.
    if (x.dtype() == DType::BFloat16) redo_overflowed<BFloat16>(x, axes, totals);
    if (x.dtype() == DType::Float32) redo_overflowed<float>(x, axes, totals);
    if (x.dtype() == DType::Float64) redo_overflowed<double>(x, axes, totals);
  }
  if (dtype != out.dtype()) copies().copy(totals, out);
}

/// A NaN in a line is what `reduce` chose from it.
template <class T>
bool is_chosen(T element, T chosen) {
  return (element == chosen) | (element != element);  // NOLINT(misc-redundant-expression)
}

template <class T>
int64_t find_in_row(const T* row, int64_t length, T chosen) {
  constexpr int32_t kBlock = 256;
  for (int64_t start = 0; start < length; start += kBlock) {
    const auto count = static_cast<int32_t>(std::min<int64_t>(kBlock, length - start));
    int32_t first = kBlock;
    for (int32_t i = 0; i < count; ++i) {
      const int32_t match = i | (is_chosen(row[start + i], chosen) ? 0 : kBlock);
      first = match < first ? match : first;
    }
    if (first < kBlock) return start + first;
  }
  return 0;
}

/// Finds results [begin, end) in the contiguous [outer, length, inner] `x`.
template <class T>
void find_chosen(const T* x, const T* chosen, int64_t length, int64_t inner, int64_t begin,
                 int64_t end, int64_t* __restrict out) {
  if (inner == 1) {
    for (int64_t i = begin; i < end; ++i) out[i] = find_in_row(x + i * length, length, chosen[i]);
    return;
  }
  for (; inner < kLanes<T> && begin < end; ++begin) {
    const T* column = x + begin / inner * length * inner + begin % inner;
    int64_t j = 0;
    while (j < length - 1 && !is_chosen(column[j * inner], chosen[begin])) ++j;
    out[begin] = j;
  }
  for (int64_t count = 0; begin < end; begin += count) {
    count = std::min(end - begin, inner - begin % inner);
    const T* columns = x + begin / inner * length * inner + begin % inner;
    std::fill_n(out + begin, count, 0);
    for (int64_t j = length - 1; j >= 0; --j) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t later = out[begin + i];
        out[begin + i] = is_chosen(columns[j * inner + i], chosen[begin + i]) ? j : later;
      }
    }
  }
}

void arg_reduce(Reduction kind, const Array& x, int axis, const Array& out) {
  if (x.shape(axis) == 1) return copies().fill(0, out);
  // Where the axis stands among the others changes no result.
  for (int place = 0; !x.is_contiguous() && place < x.rank(); ++place) {
    const Array moved = x.move_axis(axis, place);
    if (moved.is_contiguous()) return arg_reduce(kind, moved, place, out);
  }
  const Array dense = copies().contiguous(x, compute_dtype(x.dtype()));
  const Array chosen({out.shape(), dense.dtype()}, out.place());
  reduce(kind, dense, {axis}, chosen);
  const Shape sizes = split_around(x.shape(), axis, axis + 1);
  visit_ordered(dense.dtype(), [&]<class T>() {
    parallel_for(out.size(), grain_for(kGrain, sizes[1]), [&](int64_t begin, int64_t end) {
      find_chosen(dense.data<T>(), chosen.data<T>(), sizes[1], sizes[2], begin, end,
                  out.data<int64_t>());
    });
  });
}

/// Scans `count` adjacent lines whose elements are `stride` apart.
template <class Fold, class T, class Total, int64_t kMost>
void scan_lines(const T* x, T* __restrict out, int64_t count, int64_t length, int64_t stride) {
  std::array<Total, kMost> totals;
  std::fill_n(totals.data(), count, Fold::template kIdentity<Total>);
  for (int64_t j = 0; j < length; ++j, x += stride, out += stride) {
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      totals[i] = Fold::scalars(totals[i], static_cast<Total>(x[i]));
      out[i] = static_cast<T>(totals[i]);
    }
  }
}

/// Scans `kCount` rows that are `gap` apart, side by side, which hides the latency of each.
template <class Fold, class T, class Total, int64_t kCount>
void scan_rows(const T* x, T* __restrict out, int64_t length, int64_t step, int64_t gap) {
  std::array<Total, kCount> totals;
  totals.fill(Fold::template kIdentity<Total>);
  for (int64_t j = 0; j < length; ++j, x += step, out += step) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < kCount; ++i) {
      totals[i] = Fold::scalars(totals[i], static_cast<Total>(x[i * gap]));
      out[i * gap] = static_cast<T>(totals[i]);
    }
  }
}

template <class Fold, class T, class Total>
void scan_as(const Array& x, int axis, bool reverse, const Array& out) {
  constexpr int64_t kWidth = 512;
  const Shape sizes = split_around(x.shape(), axis, axis + 1);
  const int64_t length = sizes[1];
  const int64_t inner = sizes[2];
  const int64_t first = reverse ? (length - 1) * inner : 0;
  const int64_t step = reverse ? -inner : inner;
  const T* from = x.data<T>() + first;
  T* to = out.data<T>() + first;
  if (inner == 1) {
    return parallel_for(sizes[0], grain_for(kGrain, length), [&](int64_t begin, int64_t end) {
      // A row from each quarter, so that memory sees four long streams.
      const int64_t gap = (end - begin) / 4 * length;
      for (int64_t at = begin * length; at < begin * length + gap; at += length) {
        scan_rows<Fold, T, Total, 4>(from + at, to + at, length, step, gap);
      }
      for (int64_t at = begin * length + 4 * gap; at < end * length; at += length) {
        scan_rows<Fold, T, Total, 1>(from + at, to + at, length, step, 0);
      }
    });
  }
  const int64_t bands = (inner + kWidth - 1) / kWidth;
  const int64_t grain = grain_for(kGrain, length * std::min(inner, kWidth));
  parallel_for(sizes[0] * bands, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % bands * kWidth;
      const int64_t start = task / bands * length * inner + column;
      scan_lines<Fold, T, Total, kWidth>(from + start, to + start, std::min(kWidth, inner - column),
                                         length, step);
    }
  });
}

template <class Fold>
auto scanner(DType dtype) {
  if (dtype == DType::Float32) return scan_as<Fold, float, double>;
  if (dtype == DType::Float64) return scan_as<Fold, double, double>;
  if (dtype == DType::Int64) return scan_as<Fold, uint64_t, uint64_t>;
  return scan_as<Fold, std::complex<double>, std::complex<double>>;
}

void scan(Reduction kind, const Array& x, int axis, bool reverse, const Array& out) {
  if (out.size() == 0) return;
  if (x.shape(axis) == 1) return copies().copy(x, out);
  const DType dtype = total_dtype(kind, x.dtype());
  const Array totals = dtype == out.dtype() ? out : Array({out.shape(), dtype}, out.place());
  const auto run = kind == Reduction::Sum ? scanner<Adding>(dtype) : scanner<Multiplying>(dtype);
  run(copies().contiguous(x, dtype), axis, reverse, totals);
  if (dtype != out.dtype()) copies().copy(totals, out);
}

}  // namespace

void install_reductions(ReductionKernels& table) {
  table.reduce.function = reduce;
  table.arg_reduce.function = arg_reduce;
  table.scan.function = scan;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_reductions);

void install(ReductionKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_reductions)(table);
  table.arg_scan.function = arg_scan;
  table.logcumsumexp.function = logcumsumexp;
}

}  // namespace umiak::cpu
#endif
