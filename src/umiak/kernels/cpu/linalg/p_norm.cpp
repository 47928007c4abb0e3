#include "umiak/kernels/norm.h"

#include <span>
#include <utility>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/linalg/blas.h"
#include "umiak/kernels/cpu/linalg/cdist.h"
#include "umiak/kernels/cpu/shape/move.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/linalg/p_norm.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/fold-inl.h"
#include "umiak/kernels/cpu/simd/powers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;
/// The elements that make one partial result of `dist`.
constexpr int64_t kChunk = 1 << 14;
/// The most elements of a run that are read at once.
constexpr int64_t kPiece = 1024;
/// Shorter runs are packed together.
constexpr int64_t kShortRun = 128;

/// A piece of one operand of a run, readable by vectors whatever its step.
template <class T>
class Piece {
 public:
  Piece(const Run& run, size_t operand, int64_t start, int64_t length)
      : data_(run.operand<T>(operand) + start * run.step[operand]) {
    const int64_t step = run.step[operand];
    if (step == 1) return;
    if (step == 0) {
      std::fill_n(buffer_.data(), kLanes<T>, *data_);
      offset_mask_ = 0;
    } else {
      for (int64_t i = 0; i < length; ++i) buffer_[static_cast<size_t>(i)] = data_[i * step];
    }
    data_ = buffer_.data();
  }

  /// A value, so that a loop keeps it in registers while it stores.
  struct Reader {
    const T* data;
    int64_t offset_mask;

    template <class At>
    HWY_INLINE Vector<T> operator()(At at) const {
      at.offset &= offset_mask;
      return at.load(data);
    }
  };
  Reader reader() const { return {data_, offset_mask_}; }

 private:
  const T* data_;
  int64_t offset_mask_ = -1;
  std::array<T, kPiece> buffer_;
};

/// The `rescaled_norm` of the elements that go into one result of a reduction.
template <class T>
T rescaled_result(const Array& x, const Dims& axes, double p, T peak, int64_t result) {
  Shape line = x.shape();
  int64_t offset = 0;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.contains(axis)) continue;
    offset += result % line[axis] * x.stride(axis);
    result /= std::exchange(line[axis], 1);
  }
  return rescaled_norm(p, peak, [&](const auto& use) {
    const Array elements = x.strided(line, x.strides(), offset);
    const Loop loop(line, {&elements});
    loop.visit(0, loop.size(), [&](const Run& run) {
      const T* from = run.operand<T>(0);
      const int64_t step = run.step[0];
      for (int64_t i = 0, length = run.length; i < length; ++i) use(from[i * step]);
    });
  });
}

template <class T>
void p_norm_as(const Array& x, const Dims& axes, double p, const Array& out) {
  const Folding folding = visit_norm<T>(p, [p]<class Fold, class Power>() {
    return Folding{fold_panel<Fold, T, Power>, fold_panel<Fold, T>, p};
  });
  fold_axes(folding, x, axes, out);
  // Mostly such sums are of zeros, which a second fold shows at the speed of the first.
  bool needs_peaks = false;
  for_out_of_range(out.data<T>(), out.size(), p, [&](int64_t /*i*/) { needs_peaks = true; });
  const Array peaks = needs_peaks ? Array(out.spec(), out.place()) : Array();
  if (needs_peaks) p_norm_as<T>(x, axes, peak_order(p), peaks);
  parallel_for(out.size(), kGrain, [&](int64_t begin, int64_t end) {
    take_roots(out.data<T>() + begin, end - begin, p, [&](int64_t i) {
      return rescaled_result(x, axes, p, peaks.data<T>()[begin + i], begin + i);
    });
  });
}

/// Reads 16-bit floats where they lie. Returns false if a sum of their squares is out of range.
template <class Stored>
bool two_norm_of_halves(const Array& x, const Dims& axes, const Array& out) {
  fold_axes({fold_panel<Adding, float, SecondPower<float>, Stored>, fold_panel<Adding, float>}, x,
            axes, out);
  bool is_in_range = true;
  // No square of a float16 leaves float32's range.
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    for_out_of_range(out.data<float>(), out.size(), 2, [&](int64_t /*i*/) { is_in_range = false; });
  }
  take_roots(out.data<float>(), out.size(), 2);
  return is_in_range;
}

void p_norm(const Array& x, const Dims& axes, double p, const Array& out) {
  if (x.size() == 0) return copies().fill(0, out);
  if (x.size() == out.size() && p != 0) p = 1;  // The norm of one number is its magnitude.
  if (is_half(x.dtype())) {
    const auto quick =
        x.dtype() == DType::Float16 ? two_norm_of_halves<Float16> : two_norm_of_halves<BFloat16>;
    if (p != 2 || !quick(x, axes, out))
      p_norm_as<float>(copies().copy_of(x, DType::Float32), axes, p, out);
    return;
  }
  (x.dtype() == DType::Float32 ? p_norm_as<float> : p_norm_as<double>)(x, axes, p, out);
}

template <class T, class Fold, class Power>
HWY_FLATTEN double fold_differences(const Run& run, double p, double total) {
  const Power power(p);
  for (int64_t start = 0; start < run.length; start += kPiece) {
    const int64_t length = std::min(kPiece, run.length - start);
    const Piece<T> first(run, 0, start, length);
    const Piece<T> second(run, 1, start, length);
    const auto term = [power, x = first.reader(), y = second.reader()](auto at)
                          HWY_ATTR { return power(hn::Sub(x(at), y(at))); };
    total = Fold::scalars(total, double{fold_run<Fold, T>(length, term)});
  }
  return total;
}

/// Calls `body` with each run of two operands, or with several short ones packed into one.
template <class T>
void for_long_runs(const RunStack& runs, DType dtype, FunctionRef<void(const Run&)> body) {
  const int64_t height = runs.length < kShortRun ? kPiece / runs.length : 1;
  alignas(kAlignment) std::array<std::array<std::byte, kPiece * sizeof(T)>, 2> buffers;
  const int64_t pitch = runs.length * item_size(dtype);
  for (int64_t top = 0; top < runs.count; top += height) {
    const int64_t count = std::min(height, runs.count - top);
    Run run{.step = runs.step, .length = runs.length * count};
    for (size_t i = 0; i < buffers.size(); ++i) {
      run.data[i] = runs.row<std::byte>(i, top);
      if (count == 1 || (runs.step[i] == 1 && runs.stride[i] == pitch)) continue;
      if (top == 0 || runs.stride[i] != 0) {
        mover_for(dtype, dtype)({{{buffers[i].data(), run.data[i]}, {1, runs.step[i]}, runs.length},
                                 {pitch, runs.stride[i]},
                                 count});
      }
      run.data[i] = buffers[i].data();
      run.step[i] = 1;
    }
    body(run);
  }
}

template <class T>
void dist_as(const Array& x, const Array& y, double p, const Array& out) {
  struct Steps {
    double identity;
    double (*fold)(const Run&, double, double);
    PanelFold partials;
  };
  const Steps steps = visit_norm<T>(p, []<class Fold, class Power>() {
    return Steps{Fold::template kIdentity<double>, fold_differences<T, Fold, Power>,
                 fold_panel<Fold, double>};
  });

  const Loop loop(x.shape(), {&x, &y});
  const int64_t chunks = (loop.size() + kChunk - 1) / kChunk;
  const Array partials({{chunks}, DType::Float64}, x.place());
  parallel_for(chunks, kGrain / kChunk, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      double total = steps.identity;
      const auto fold = [&](const Run& run) { total = steps.fold(run, p, total); };
      loop.visit_stacks(chunk * kChunk, std::min((chunk + 1) * kChunk, loop.size()),
                        [&](const RunStack& runs) { for_long_runs<T>(runs, x.dtype(), fold); });
      partials.data<double>()[chunk] = total;
    }
  });
  double total = 0;
  steps.partials({true, partials.data(), reinterpret_cast<std::byte*>(&total), 1, chunks});
  if (powers_outrun_norm(p) && is_out_of_range<T>(total)) {
    dist_as<T>(x, y, peak_order(p), out);
    *out.data<T>() = rescaled_norm(p, *out.data<T>(), [&](const auto& use) {
      loop.visit(0, loop.size(), [&](const Run run) {
        for (int64_t i = 0; i < run.length; ++i) {
          use(run.operand<T>(0)[i * run.step[0]] - run.operand<T>(1)[i * run.step[1]]);
        }
      });
    });
    return;
  }
  take_roots(&total, 1, p);
  *out.data<T>() = static_cast<T>(total);
}

void dist(const Array& x, const Array& y, double p, const Array& out) {
  if (x.size() == 0) return copies().fill(0, out);
  // The order is free, so take that in which the two lie closest together.
  const auto gap = [&](int64_t axis) {
    return std::abs(x.stride(static_cast<int>(axis))) + std::abs(y.stride(static_cast<int>(axis)));
  };
  const auto run = x.dtype() == DType::Float32 ? dist_as<float> : dist_as<double>;
  if (x.is_contiguous() || y.is_contiguous()) return run(x, y, p, out);
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) order.push_back(axis);
  std::ranges::stable_sort(order, std::greater{}, gap);
  run(x.permute(order), y.permute(order), p, out);
}

template <class T, class Slope>
HWY_FLATTEN void write_gradients(const Run& run, double p, T* out) {
  const Slope slope(p);
  for (int64_t start = 0; start < run.length; start += kPiece, out += kPiece) {
    const int64_t length = std::min(kPiece, run.length - start);
    const Piece<T> first(run, 0, start, length);
    const Piece<T> second(run, 1, start, length);
    const Piece<T> norms(run, 2, start, length);
    const Piece<T> grads(run, 3, start, length);
    for_vectors<T>(length, [slope, out, x = first.reader(), y = second.reader(),
                            norm = norms.reader(), grad = grads.reader()](auto at) HWY_ATTR {
      at.store(norm_gradient<T>(slope, hn::Sub(x(at), y(at)), norm(at), grad(at)), out);
    });
  }
}

template <class T>
void norm_grad_as(const Loop& loop, double p, const Array& out) {
  const auto write = visit_slope<T>(p, []<class Slope>() { return &write_gradients<T, Slope>; });
  parallel_for(loop.size(), kGrain, [&](int64_t begin, int64_t end) {
    T* next = out.data<T>() + begin;
    loop.visit(begin, end, [&](const Run& run) {
      write(run, p, next);
      next += run.length;
    });
  });
}

void norm_grad(const Array& x, const Array& y, const Array& norm, const Array& grad, double p,
               const Array& out) {
  if (p == 0 || out.size() == 0) return copies().fill(0, out);
  const Loop loop(out.shape(), {&x, &y, &norm, &grad});
  (x.dtype() == DType::Float32 ? norm_grad_as<float> : norm_grad_as<double>)(loop, p, out);
}

}  // namespace

void install_norms(NormKernels& table) {
  table.p_norm.function = p_norm;
  table.dist.function = dist;
  table.norm_grad.function = norm_grad;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_norms);

void install(NormKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_norms)(table);
  install_cdist(table);
}

}  // namespace umiak::cpu
#endif
