#include "umiak/kernels/cuda/fold_elements.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/float_range.h"

namespace umiak::cuda {
namespace {

/// A sum of powers, as `sum * peak^p`. The peak is the magnitude whose power is the largest.
template <class T>
struct Powers {
  T peak;
  T sum;
};

/// The steps of a p-norm.
template <class T>
class Norm {
 public:
  explicit Norm(double p) : p_(static_cast<T>(p)), is_extreme_(std::isinf(p)) {}

  Combiner combiner() const {
    return {!is_extreme_ ? Combine::Add : p_ > 0 ? Combine::Max : Combine::Min};
  }

  UMIAK_DEVICE T term(T v) const {
    if (p_ == 0) return v != 0 ? 1 : 0;
    return p_ == 1 || is_extreme_ ? math::abs(v) : power(math::abs(v), p_);
  }

  UMIAK_DEVICE T root(T total) const {
    if (p_ == 0 || p_ == 1 || is_extreme_) return total;
    return power(total, 1 / p_);
  }

  UMIAK_DEVICE Powers<T> operator()(Powers<T> a, Powers<T> b) const {
    if (a.peak == b.peak) return {a.peak, a.sum + b.sum};
    const bool a_leads = p_ > 0 ? a.peak > b.peak : a.peak < b.peak;
    const Powers<T> lead = a_leads ? a : b;
    const Powers<T> other = a_leads ? b : a;
    return {lead.peak, lead.sum + other.sum * power(other.peak / lead.peak, p_)};
  }

  /// `grad` times the derivative of `norm` by `x - y`, and zero at the kinks. Every element that
  /// ties for an extreme gets the whole gradient.
  UMIAK_DEVICE T operator()(T x, T y, T norm, T grad) const {
    const T v = x - y;
    if (v == 0 || norm == 0 || p_ == 0) return 0;
    if (p_ == 2) return grad * (v / norm);
    if (p_ == 1) return grad * element::sign(v);
    if (is_extreme_) return grad * (math::abs(v) == norm ? element::sign(v) : 0);
    return grad * math::copysign(power(math::abs(v / norm), p_ - 1), v);
  }

 private:
  UMIAK_DEVICE static T power(T base, T exponent) {
    if (exponent == T{0.5}) return math::sqrt(base);
    return exponent == T{1.5} ? base * math::sqrt(base) : any_power(base, exponent);
  }
  UMIAK_OUTLINED static T any_power(T base, T exponent) { return math::pow(base, exponent); }

  T p_;
  bool is_extreme_;
};

template <class T>
struct Difference {
  const T* x;
  const T* y;

  UMIAK_DEVICE T operator()(Offsets<2> at) const {
    return x[at[0]] - (y != nullptr ? y[at[1]] : 0);
  }
};

/// The norms of `x - y` along `axes` of `shape`. Without `y`, those of `x`.
template <class T>
void norms_as(const Shape& shape, const Dims& axes, const Array& x, const Array* y, double p,
              const Array& out) {
  const Norm<T> norm(p);
  const Folding<2> over(shape, axes, {&x, y != nullptr ? y : &x});
  T* to = pointer<T>(out);
  const Difference<T> read{pointer<T>(x), y != nullptr ? pointer<T>(*y) : nullptr};
  if (p == 2) {
    using Range = FloatRange<T>;
    fold_elements<T, 2>(
        shape, axes, {&x, y != nullptr ? y : &x}, AtScales<T>{}, Add(),
        for_every_result([has_y = y != nullptr] UMIAK_DEVICE(const std::array<T, 2>& at) {
          const T v = has_y ? at[0] - at[1] : at[0];
          const T shrunk = v * Range::kShrink;
          const T grown = v * Range::kGrow;
          return AtScales<T>{v * v, shrunk * shrunk, grown * grown};
        }),
        [=] UMIAK_DEVICE(int64_t result, AtScales<T> sums) {
          to[result] = math::isinf(sums.plain)         ? math::sqrt(sums.shrunk) * Range::kGrow
                       : sums.plain < Range::kLeastSum ? math::sqrt(sums.grown) * Range::kShrink
                                                       : math::sqrt(sums.plain);
        });
  } else if (powers_outrun_norm(p)) {
    fold(
        over, Powers<T>{p > 0 ? 0 : std::numeric_limits<T>::infinity(), 0}, norm,
        [=] UMIAK_DEVICE(Offsets<2> at, int64_t) { return Powers<T>{math::abs(read(at)), 1}; },
        [=] UMIAK_DEVICE(int64_t result, Powers<T> all) {
          to[result] = all.peak * norm.root(all.sum);
        });
  } else {
    const Combiner op = norm.combiner();
    fold(
        over, op.identity<T>(), op,
        [=] UMIAK_DEVICE(Offsets<2> at, int64_t) { return norm.term(read(at)); },
        [=] UMIAK_DEVICE(int64_t result, T total) { to[result] = norm.root(total); });
  }
}

void norms(const Shape& shape, const Dims& axes, const Array& x, const Array* y, double p,
           const Array& out) {
  if (element_count(shape) == 0) return kernels().fill(0, out);
  visit_real(out.dtype(), [&]<class T>() { norms_as<T>(shape, axes, x, y, p, out); });
}

void p_norm(const Array& x, const Dims& axes, double p, const Array& out) {
  norms(x.shape(), axes, x, nullptr, p, out);
}

void dist(const Array& x, const Array& y, double p, const Array& out) {
  norms(x.shape(), all_axes(x.rank()), x, &y, p, out);
}

void norm_grad(const Array& x, const Array& y, const Array& norm, const Array& grad, double p,
               const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, Norm<T>(p), x, y, norm, grad); });
}

Array with_axis(const Array& x, int axis) {
  return x.strided(x.shape().insert(axis, 1), x.strides().insert(axis, 0));
}

/// The shape [..., n, m, d] of all differences, and the two sets of points as they broadcast to it.
struct Differences {
  Differences(const Array& first, const Array& second)
      : rank(first.rank()),
        shape(first.shape().insert(rank - 1, second.shape(rank - 2))),
        x(with_axis(first, rank - 1)),
        y(with_axis(second, rank - 2)) {}

  int rank;
  Shape shape;
  Array x;
  Array y;
};

void cdist(const Array& x, const Array& y, double p, const Array& out) {
  const Differences all(x, y);
  norms(all.shape, {all.rank}, all.x, &all.y, p, out);
}

template <class T>
void cdist_grad_as(const Differences& all, const Array& distances, const Array& grad, double p,
                   const Array& out) {
  const std::array<const T*, 4> from{pointer<T>(all.x), pointer<T>(all.y), pointer<T>(distances),
                                     pointer<T>(grad)};
  fold(
      Folding<4>(all.shape, {all.rank - 1}, {&all.y, &all.x, &distances, &grad}), T{0}, Add(),
      [=, slope = Norm<T>(p)] UMIAK_DEVICE(Offsets<4> at, int64_t) {
        return slope(from[0][at[1]], from[1][at[0]], from[2][at[2]], from[3][at[3]]);
      },
      [to = pointer<T>(out)] UMIAK_DEVICE(int64_t result, T total) { to[result] = total; });
}

void cdist_grad(const Array& x, const Array& y, const Array& distances, const Array& grad, double p,
                const Array& out) {
  const Differences all(x, y);
  visit_real(out.dtype(), [&]<class T>() {
    cdist_grad_as<T>(all, with_axis(distances, all.rank), with_axis(grad, all.rank), p, out);
  });
}

}  // namespace

void install(NormKernels& table) {
  table.p_norm.function = p_norm;
  table.dist.function = dist;
  table.norm_grad.function = norm_grad;
  table.cdist.function = cdist;
  table.cdist_grad.function = cdist_grad;
}

}  // namespace umiak::cuda
