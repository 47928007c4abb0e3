#include "umiak/kernels/normalization.h"

#include <cmath>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/loops/fold.h"
#include "umiak/kernels/float_range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/nn/normalization.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 1 << 14;
/// layer_norm sums its parameters' gradients in blocks of rows that no thread count changes.
constexpr int64_t kLeastBlockRows = 16;
constexpr int64_t kMostBlocks = 128;
/// The rounding of a plain mean shows in the result once it is more deviations than this from zero.
constexpr double kFarthestMean = 256;

// A kernel is written once over a set of channels. `sum` and `read` give each lane the number of
// the channel that it is in.

/// One channel, as `count` runs of `length` elements.
template <class T>
struct Runs {
  int64_t first;
  int64_t length;
  int64_t count = 1;
  int64_t stride = 0;
  int64_t channel = 0;

  int64_t population() const { return count * length; }
  HWY_INLINE Vector<T> front(const T* x) const { return splat(x[first]); }
  HWY_INLINE Vector<T> read(const Array& vector) const { return splat(vector.data<T>()[channel]); }
  HWY_INLINE void write(Vector<T> v, const Array& vector) const {
    vector.data<T>()[channel] = hn::GetLane(v);
  }

  template <class Term>
  HWY_INLINE Vector<T> sum(const Term& term) const {
    double total = 0;
    for (int64_t run = 0; run < count; ++run) {
      total += fold_run<Adding, T>(length, [&](auto at) HWY_ATTR { return term(in(run, at)); });
    }
    return splat(static_cast<T>(total));
  }
  template <class Body>
  HWY_INLINE void each(const Body& body) const {
    for (int64_t run = 0; run < count; ++run) {
      for_vectors<T>(length, [&](auto at) HWY_ATTR { body(in(run, at)); });
    }
  }
  template <class At>
  HWY_INLINE At in(int64_t run, At at) const {
    at.offset += first + run * stride;
    return at;
  }
};

/// Adjacent columns of a matrix, one in each lane.
template <class T>
struct Columns {
  PartVector<T> top;
  int64_t rows;
  int64_t stride;

  int64_t population() const { return rows; }
  HWY_INLINE Vector<T> front(const T* x) const { return top.load(x); }
  HWY_INLINE Vector<T> read(const Array& vector) const { return top.load(vector.data<T>()); }
  HWY_INLINE void write(Vector<T> v, const Array& vector) const { top.store(v, vector.data<T>()); }

  template <class Term>
  HWY_INLINE Vector<T> sum(const Term& term) const {
    return fold_vectors<Adding, T>(rows, [&](int64_t row) HWY_ATTR { return term(in(row)); });
  }
  template <class Body>
  HWY_INLINE void each(const Body& body) const {
    for (int64_t row = 0; row < rows; ++row) body(in(row));
  }
  HWY_INLINE PartVector<T> in(int64_t row) const { return {top.offset + row * stride, top.count}; }
};

/// Calls `body` with sets of channels that cover `axis`. A channel stays on one thread.
template <class Body>
void for_channels(const Array& x, int axis, const Body& body) {
  const Shape sizes = split_around(x.shape(), axis, axis + 1);
  const int64_t outer = sizes[0];
  const int64_t count = sizes[1];
  const int64_t inner = sizes[2];
  const auto visit = [&]<class T>() {
    const int64_t band = inner == 1 ? kLanes<T> : 1;
    const int64_t grain = grain_for(kGrain, outer * band * inner);
    parallel_for((count + band - 1) / band, grain, [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin * band; channel < end * band; channel += band) {
        if (inner == 1) {
          body(Columns<T>{{channel, std::min(band, count - channel)}, outer, count});
        } else {
          body(Runs<T>{channel * inner, inner, outer, count * inner, channel});
        }
      }
    });
  };
  if (x.dtype() == DType::Float32) return visit.template operator()<float>();
  visit.template operator()<double>();
}

template <class T>
struct Moments {
  Vector<T> mean;
  Vector<T> variance;
  Vector<T> precision;
};

/// The mean square of what `read` gives, less `mean`.
template <class T, template <class> class Set, class Read>
HWY_INLINE Vector<T> variance_of(const Set<T> set, Vector<T> mean, const Read& read) {
  const Vector<T> squares = set.sum([&](auto at) HWY_ATTR {
    const Vector<T> deviation = hn::Sub(read(at), mean);
    return hn::Mul(deviation, deviation);
  });
  return hn::Div(squares, splat(static_cast<T>(set.population())));
}

template <class T>
HWY_INLINE std::array<T, kLanes<T>> lanes_of(Vector<T> v) {
  std::array<T, kLanes<T>> lanes;
  hn::StoreU(v, Tag<T>(), lanes.data());
  return lanes;
}

/// Takes the `plain` moments again, of numbers that are scaled into range, and around the first.
template <class T, template <class> class Set>
HWY_FLATTEN HWY_NOINLINE Moments<T> careful_moments(const Set<T> set, const T* x, T epsilon,
                                                    const Moments<T>& plain) {
  const Tag<T> d;
  std::array<T, kLanes<T>> scales = lanes_of<T>(plain.mean);
  std::array<T, kLanes<T>> spreads = lanes_of<T>(plain.variance);
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = FloatRange<T>::scale_for(scales[i], spreads[i], epsilon);
  }
  const Vector<T> scale = hn::LoadU(d, scales.data());
  const auto read = [&](auto at) HWY_ATTR { return hn::Mul(at.load(x), scale); };
  const Vector<T> pivot = hn::Mul(set.front(x), scale);
  const Vector<T> excess = set.sum([&](auto at) HWY_ATTR { return hn::Sub(read(at), pivot); });
  const Vector<T> mean = hn::Add(pivot, hn::Div(excess, splat(static_cast<T>(set.population()))));
  const Vector<T> variance = variance_of(set, mean, read);

  spreads = lanes_of<T>(variance);
  for (size_t i = 0; i < scales.size(); ++i) {
    const auto padded = FloatRange<T>::padded(spreads[i], scales[i], epsilon);
    spreads[i] = padded.scale / std::sqrt(padded.value);
  }
  return {hn::Div(mean, scale), hn::Div(hn::Div(variance, scale), scale),
          hn::LoadU(d, spreads.data())};
}

template <class T, template <class> class Set>
HWY_FLATTEN HWY_NOINLINE Moments<T> moments_of(const Set<T> set, const T* x, double epsilon) {
  const auto read = [x](auto at) HWY_ATTR { return at.load(x); };
  const Vector<T> mean = hn::Div(set.sum(read), splat(static_cast<T>(set.population())));
  const Vector<T> variance = variance_of(set, mean, read);
  const Vector<T> padded = hn::Add(variance, splat(static_cast<T>(epsilon)));
  const Moments<T> plain{mean, variance, hn::Div(splat<T>(1), hn::Sqrt(padded))};
  const Vector<T> near = hn::Mul(mean, splat(static_cast<T>(1 / kFarthestMean)));
  const auto in_range =
      hn::And(hn::IsFinite(padded), hn::Ge(padded, splat(FloatRange<T>::kLeastSum)));
  if (hn::AllTrue(Tag<T>(), hn::And(in_range, hn::Le(hn::Mul(near, near), variance)))) return plain;
  return careful_moments(set, x, static_cast<T>(epsilon), plain);
}

template <class T, template <class> class Set>
void write_moments(const Set<T> set, const Array& x, double epsilon, const Array& mean,
                   const Array& variance, const Array& precision) {
  const Moments<T> moments = moments_of(set, x.data<const T>(), epsilon);
  set.write(moments.mean, mean);
  set.write(moments.variance, variance);
  set.write(moments.precision, precision);
}

void channel_moments(const Array& input, int axis, double epsilon, const Array& mean,
                     const Array& variance, const Array& precision) {
  const Array x = copies().contiguous(input);
  for_channels(x, axis,
               [&](auto set) { write_moments(set, x, epsilon, mean, variance, precision); });
}

/// `(x - mean) * gain`, by way of halves, whose difference cannot overflow.
template <class T>
class Standardizer {
 public:
  HWY_INLINE Standardizer(Vector<T> mean, Vector<T> gain)
      : half_mean_(hn::Mul(mean, splat<T>(0.5))), double_gain_(hn::Add(gain, gain)) {}

  HWY_INLINE Vector<T> operator()(Vector<T> x) const { return hn::Mul(half(x), double_gain_); }
  HWY_INLINE Vector<T> operator()(Vector<T> x, Vector<T> bias) const {
    return hn::MulAdd(half(x), double_gain_, bias);
  }

 private:
  HWY_INLINE Vector<T> half(Vector<T> x) const { return hn::MulSub(x, splat<T>(0.5), half_mean_); }

  Vector<T> half_mean_;
  Vector<T> double_gain_;
};

template <class T, template <class> class Set>
HWY_FLATTEN void write_channels(const Set<T> set, const Array& input, const ChannelTerms& terms,
                                const Array& result) {
  const T* x = input.data<T>();
  T* out = result.data<T>();
  const Standardizer<T> scaled(set.read(terms.mean),
                               hn::Mul(set.read(terms.precision), set.read(terms.weight)));
  const Vector<T> bias = set.read(terms.bias);
  set.each([&](auto at) HWY_ATTR { at.store(scaled(at.load(x), bias), out); });
}

void batch_norm(const Array& input, int axis, const ChannelTerms& terms, const Array& out) {
  const Array x = copies().contiguous(input);
  for_channels(x, axis, [&](auto set) { write_channels(set, x, terms, out); });
}

template <class T, template <class> class Set>
HWY_FLATTEN void write_channel_grads(const Set<T> set, const Array& input,
                                     const ChannelTerms& terms, bool own_moments,
                                     const Array& result_grad, const NormalizationGrads& grads) {
  const T* x = input.data<T>();
  const T* grad = result_grad.data<T>();
  T* out = grads.x.data<T>();
  const Vector<T> precision = set.read(terms.precision);
  const Standardizer<T> standard(set.read(terms.mean), precision);
  const Vector<T> gain = hn::Mul(precision, set.read(terms.weight));
  const Vector<T> total = set.sum([&](auto at) HWY_ATTR { return at.load(grad); });
  const Vector<T> moment =
      set.sum([&](auto at) HWY_ATTR { return hn::Mul(at.load(grad), standard(at.load(x))); });
  set.write(total, grads.bias);
  set.write(moment, grads.weight);
  if (!own_moments) {
    return set.each([&](auto at) HWY_ATTR { at.store(hn::Mul(at.load(grad), gain), out); });
  }
  const Vector<T> size = splat(static_cast<T>(set.population()));
  const Vector<T> level = hn::Div(total, size);
  const Vector<T> tilt = hn::Div(moment, size);
  set.each([&](auto at) HWY_ATTR {
    const Vector<T> absorbed = hn::MulAdd(standard(at.load(x)), tilt, level);
    at.store(hn::Mul(hn::Sub(at.load(grad), absorbed), gain), out);
  });
}

void batch_norm_grad(const Array& input, int axis, const ChannelTerms& terms, bool own_moments,
                     const Array& result_grad, const NormalizationGrads& out) {
  const Array x = copies().contiguous(input);
  const Array grad = copies().contiguous(result_grad);
  for_channels(x, axis,
               [&](auto set) { write_channel_grads(set, x, terms, own_moments, grad, out); });
}

/// One row of layer_norm, which reads as its standardized values.
template <class T>
struct Row {
  Row(const T* elements, int64_t length, double epsilon)
      : x(elements),
        run{0, length},
        moments(moments_of(run, x, epsilon)),
        standard(moments.mean, moments.precision) {}

  template <class At>
  HWY_INLINE Vector<T> standardized(At at) const {
    return standard(at.load(x));
  }

  const T* x;
  Runs<T> run;
  Moments<T> moments;
  Standardizer<T> standard;
};

template <class T>
HWY_FLATTEN void write_row(const T* x, int64_t length, double epsilon, const T* weight,
                           const T* bias, T* out) {
  const Row<T> row(x, length, epsilon);
  row.run.each([&](auto at) HWY_ATTR {
    at.store(hn::MulAdd(row.standardized(at), at.load(weight), at.load(bias)), out);
  });
}

template <class T>
void write_rows(const Array& x, const Array& weight, const Array& bias, double epsilon,
                const Array& out) {
  const int64_t length = weight.size();
  parallel_for(x.size() / length, grain_for(kGrain, length), [&](int64_t begin, int64_t end) {
    for (int64_t at = begin * length; at < end * length; at += length) {
      write_row<T>(x.data<T>() + at, length, epsilon, weight.data<T>(), bias.data<T>(),
                   out.data<T>() + at);
    }
  });
}

void layer_norm(const Array& x, const Array& weight, const Array& bias, double epsilon,
                const Array& out) {
  const auto write = x.dtype() == DType::Float32 ? write_rows<float> : write_rows<double>;
  write(copies().contiguous(x), copies().contiguous(weight), copies().contiguous(bias), epsilon,
        out);
}

/// Also adds the row's part to the gradients of the weight and the bias.
template <class T>
HWY_FLATTEN void write_row_grad(const T* x, int64_t length, double epsilon, const T* weight,
                                const T* grad, T* out, T* weight_sums, T* bias_sums) {
  const Row<T> row(x, length, epsilon);
  const Vector<T> size = splat(static_cast<T>(length));
  const auto weighted = [&](auto at) HWY_ATTR { return hn::Mul(at.load(grad), at.load(weight)); };
  const Vector<T> level = hn::Div(row.run.sum(weighted), size);
  const Vector<T> tilt = hn::Div(
      row.run.sum([&](auto at) HWY_ATTR { return hn::Mul(weighted(at), row.standardized(at)); }),
      size);
  row.run.each([&](auto at) HWY_ATTR {
    const Vector<T> value = row.standardized(at);
    at.store(hn::Mul(hn::Sub(weighted(at), hn::MulAdd(value, tilt, level)), row.moments.precision),
             out);
    at.store(hn::MulAdd(at.load(grad), value, at.load(weight_sums)), weight_sums);
    at.store(hn::Add(at.load(grad), at.load(bias_sums)), bias_sums);
  });
}

template <class T>
HWY_FLATTEN void add_rows(const T* rows, int64_t count, int64_t length, T* __restrict out) {
  std::copy_n(rows, length, out);
  for (int64_t row = 1; row < count; ++row) {
    for (int64_t i = 0; i < length; ++i) out[i] += rows[row * length + i];
  }
}

template <class T>
void write_row_grads(const Array& x, const Array& weight, const Array& grad, double epsilon,
                     const NormalizationGrads& out) {
  const int64_t length = weight.size();
  const int64_t rows = x.size() / length;
  const int64_t height = std::max(kLeastBlockRows, (rows + kMostBlocks - 1) / kMostBlocks);
  const int64_t blocks = (rows + height - 1) / height;
  const Array sums = copies().zeros({{2, blocks, length}, x.dtype()}, x.place());
  T* weight_sums = sums.data<T>();
  T* bias_sums = weight_sums + blocks * length;
  parallel_for(blocks, grain_for(kGrain, height * length), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * height; row < std::min(end * height, rows); ++row) {
      const int64_t at = row * length;
      const int64_t block = row / height * length;
      write_row_grad<T>(x.data<T>() + at, length, epsilon, weight.data<T>(), grad.data<T>() + at,
                        out.x.data<T>() + at, weight_sums + block, bias_sums + block);
    }
  });
  add_rows(weight_sums, blocks, length, out.weight.data<T>());
  add_rows(bias_sums, blocks, length, out.bias.data<T>());
}

void layer_norm_grad(const Array& x, const Array& weight, const Array& grad, double epsilon,
                     const NormalizationGrads& out) {
  const auto write = x.dtype() == DType::Float32 ? write_row_grads<float> : write_row_grads<double>;
  write(copies().contiguous(x), copies().contiguous(weight), copies().contiguous(grad), epsilon,
        out);
}

}  // namespace

void install_normalization(NormalizationKernels& table) {
  table.layer_norm.function = layer_norm;
  table.layer_norm_grad.function = layer_norm_grad;
  table.channel_moments.function = channel_moments;
  table.batch_norm.function = batch_norm;
  table.batch_norm_grad.function = batch_norm_grad;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_normalization);

void install(NormalizationKernels& table) { HWY_DYNAMIC_DISPATCH(install_normalization)(table); }

}  // namespace umiak::cpu
#endif
