#include "umiak/kernels/cpu/sparse/products.h"

#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/host/csr.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/sparse/products.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// A long row is summed in runs of this many entries, which keeps its rounding error small.
constexpr int64_t kRun = 128;

/// The most vectors of a result that stay in registers.
constexpr int kTile = 8;

/// The rows of a dense matrix that a pattern's entries name.
template <class T>
struct NamedRows {
  NamedRows(const CsrPattern& pattern, const Array& dense)
      : columns(pattern.columns.data<int64_t>()),
        last(pattern.columns.size() - 1),
        data(dense.data<T>()),
        width(dense.shape(1)),
        ahead(prefetch_distance(std::min(width, kTile * kLanes<T>) * int64_t{sizeof(T)})) {}

  HWY_INLINE const T* of(int64_t entry) const { return data + columns[entry] * width; }
  HWY_INLINE const T* after(int64_t entry) const { return of(std::min(entry + ahead, last)); }

  const int64_t* columns;
  int64_t last;
  const T* data;
  int64_t width;
  int64_t ahead;
};

/// Entries whose weighted rows add up to `out`, or with `adds` to what is there.
template <class T>
struct Run {
  const T* values;
  int64_t begin;
  int64_t end;
  bool adds;
  T* out;
};

/// How a run's terms meet: apart from `out` and rounded once each, or added to it one by one, with
/// or without their weights.
enum class Terms : uint8_t { Fused, Weighted, Plain };

/// Sums kCount vectors side by side, of which `at` is the first.
template <Terms kTerms, int kCount, class T, class At>
HWY_INLINE void sum_tile(const NamedRows<T>& rows, const Run<T>& run, At at) {
  std::array<Vector<T>, kCount> sums;
#pragma GCC unroll 8
  for (int k = 0; k < kCount; ++k) {
    sums[k] = kTerms == Terms::Fused ? splat(T{0}) : at.load(run.out + k * kLanes<T>);
  }
  for (int64_t entry = run.begin; entry < run.end; ++entry) {
    prefetch_row(rows.after(entry) + at.offset, kCount * sizeof(Vector<T>));
    const T* const row = rows.of(entry);
    const Vector<T> value = splat(kTerms == Terms::Plain ? T{1} : run.values[entry]);
#pragma GCC unroll 8
    for (int k = 0; k < kCount; ++k) {
      const Vector<T> term = at.load(row + k * kLanes<T>);
      sums[k] = kTerms == Terms::Fused ? hn::MulAdd(value, term, sums[k]) : sums[k] + value * term;
    }
  }
#pragma GCC unroll 8
  for (int k = 0; k < kCount; ++k) {
    T* const out = run.out + k * kLanes<T>;
    at.store(run.adds ? hn::Add(at.load(out), sums[k]) : sums[k], out);
  }
}

/// Covers the columns from `offset` on with ever narrower tiles.
template <Terms kTerms, int kCount, class T>
HWY_INLINE void sum_tiles(const NamedRows<T>& rows, const Run<T>& run, int64_t offset) {
  for (; offset + kCount * kLanes<T> <= rows.width; offset += kCount * kLanes<T>) {
    sum_tile<kTerms, kCount>(rows, run, WholeVector<T>{offset});
  }
  if (offset == rows.width) return;
  if constexpr (kCount > 1) {
    sum_tiles<kTerms, kCount / 2>(rows, run, offset);
  } else {
    sum_tile<kTerms, 1>(rows, run, PartVector<T>{offset, rows.width - offset});
  }
}

/// Sums runs for a dense matrix of one column. It forms the terms of many rows in one loop, and
/// adds up a short row's under masks, so that no branch depends on that row's length.
template <class T>
class ColumnSum {
 public:
  HWY_INLINE void operator()(const NamedRows<T>& rows, const Run<T>& run) {
    if (run.end > end_) fill(rows, run);
    const Tag<T> d;
    Vector<T> sum = splat(T{0});
    for (int64_t first = run.begin; first < run.end; first += kStep) {
      const Vector<T> left = splat(static_cast<T>(run.end - first));
#pragma GCC unroll 32
      for (int64_t k = 0; k < kStep; k += kLanes<T>) {
        const Vector<T> terms = hn::LoadU(d, terms_.data() + (first - begin_) + k);
        sum = hn::Add(sum, hn::IfThenElseZero(hn::Lt(hn::Iota(d, k), left), terms));
      }
    }
    const T total = Adding::lanes<T>(sum);
    *run.out = run.adds ? *run.out + total : total;
  }

 private:
  static constexpr int64_t kTerms = 16 * kRun;
  static constexpr int64_t kStep = 32;

  HWY_NOINLINE void fill(const NamedRows<T>& rows, const Run<T>& run) {
    begin_ = run.begin;
    end_ = std::min(begin_ + kTerms, rows.last + 1);
    const int64_t* const columns = rows.columns + begin_;
    const T* const values = run.values + begin_;
    const T* const column = rows.data;
    T* HWY_RESTRICT const terms = terms_.data();
    const int64_t count = end_ - begin_;
    int64_t i = 0;
    // Blocks of a fixed length keep more loads under way.
    for (; i + kStep <= count; i += kStep) {
#pragma GCC unroll 32
      for (int64_t k = 0; k < kStep; ++k) terms[i + k] = values[i + k] * column[columns[i + k]];
    }
    for (; i < count; ++i) terms[i] = values[i] * column[columns[i]];
  }

  std::array<T, kTerms + kStep> terms_{};
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

template <class T>
struct TileSum {
  HWY_INLINE void operator()(const NamedRows<T>& rows, const Run<T>& run) const {
    sum_tiles<Terms::Fused, kTile>(rows, run, 0);
  }
};

template <class T, class Sum>
void multiply(const CsrPattern& pattern, const Array& values, const Array& dense,
              const Array& out) {
  host::for_row_ranges(pattern, dense.shape(1), [&](int64_t first, int64_t last) HWY_ATTR {
    const NamedRows<T> rows(pattern, dense);
    const int64_t* const starts = pattern.starts.data<int64_t>();
    Sum sum;
    Run<T> run{values.data<T>(), 0, starts[first], false, out.data<T>() + first * rows.width};
    for (int64_t row = first; row < last; ++row, run.out += rows.width) {
      run.adds = false;
      do {
        run.begin = run.end;
        run.end = std::min(run.begin + kRun, starts[row + 1]);
        sum(rows, run);
        run.adds = true;
      } while (run.end < starts[row + 1]);
    }
  });
}

template <Terms kTerms, class T>
void add_rows(const CsrPattern& pattern, const T* values, const Array& dense, const Array& out) {
  host::for_row_ranges(pattern, dense.shape(1), [&](int64_t first, int64_t last) HWY_ATTR {
    const NamedRows<T> rows(pattern, dense);
    const int64_t* const starts = pattern.starts.data<int64_t>();
    for (int64_t row = first; row < last; ++row) {
      const Run<T> run{values, starts[row], starts[row + 1], false,
                       out.data<T>() + row * rows.width};
      if (run.begin < run.end) sum_tiles<kTerms, kTile>(rows, run, 0);
    }
  });
}

template <class T>
void add_rows_as(const CsrPattern& pattern, const Array* values, const Array& dense,
                 const Array& out) {
  if (values == nullptr) return add_rows<Terms::Plain, T>(pattern, nullptr, dense, out);
  add_rows<Terms::Weighted>(pattern, values->data<T>(), dense, out);
}

/// kVectors is the width in vectors, or 0 for any width.
template <class T, int kVectors>
void sample(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out) {
  host::for_row_ranges(pattern, y.shape(1), [&](int64_t first, int64_t last) HWY_ATTR {
    const NamedRows<T> rows(pattern, y);
    const int64_t width = kVectors > 0 ? kVectors * kLanes<T> : rows.width;
    const int64_t* const starts = pattern.starts.data<int64_t>();
    T* const dots = out.data<T>();
    for (int64_t row = first; row < last; ++row) {
      const T* const own = x.data<T>() + row * width;
      for (int64_t entry = starts[row], end = starts[row + 1]; entry < end; ++entry) {
        const T* const other = rows.of(entry);
        if (width == 1) {
          dots[entry] = *own * *other;
          continue;
        }
        prefetch_row(rows.after(entry), width * int64_t{sizeof(T)});
        dots[entry] = fold_run<Adding, T>(
            width, [&](auto at) HWY_ATTR { return hn::Mul(at.load(own), at.load(other)); });
      }
    }
  });
}

template <class T>
auto multiplier(int64_t width) {
  return width == 1 ? multiply<T, ColumnSum<T>> : multiply<T, TileSum<T>>;
}

template <class T>
auto sampler(int64_t width) {
  switch (width % kLanes<T> == 0 ? width / kLanes<T> : 0) {
    case 1:
      return sample<T, 1>;
    case 2:
      return sample<T, 2>;
    case 4:
      return sample<T, 4>;
    case 8:
      return sample<T, 8>;
    default:
      return sample<T, 0>;
  }
}

void csr_matmul(const CsrPattern& pattern, const Array& values, const Array& dense,
                const Array& out) {
  const auto choose = out.dtype() == DType::Float32 ? multiplier<float> : multiplier<double>;
  choose(dense.shape(1))(pattern, values, dense, out);
}

void sampled_matmul(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out) {
  const auto choose = out.dtype() == DType::Float32 ? sampler<float> : sampler<double>;
  choose(y.shape(1))(pattern, x, y, out);
}

}  // namespace

void add_in_order(const CsrPattern& pattern, const Array* values, const Array& dense,
                  const Array& out) {
  (out.dtype() == DType::Float32 ? add_rows_as<float> : add_rows_as<double>)(pattern, values, dense,
                                                                             out);
}

void install_products(SparseKernels& table) {
  table.csr_matmul.function = csr_matmul;
  table.sampled_matmul.function = sampled_matmul;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_products);
HWY_EXPORT(add_in_order);

void add_product_in_order(const CsrPattern& pattern, const Array* values, const Array& dense,
                          const Array& out) {
  HWY_DYNAMIC_DISPATCH(add_in_order)(pattern, values, dense, out);
}

void install_products(SparseKernels& table) { HWY_DYNAMIC_DISPATCH(install_products)(table); }

}  // namespace umiak::cpu
#endif
