#include "umiak/kernels/softmax.h"

#include <cmath>
#include <span>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/loops/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/nn/softmax.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/highest-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Exponentials for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 13;
/// Columns this long leave the cache between passes, and are better turned into rows.
constexpr int64_t kLongColumn = 256;
/// Where the logarithms of binary cross-entropy stop.
constexpr double kLowestLog = -100;

// A kernel is written once over lines. `fold` gives each lane the result of the line it is in.

/// One line of adjacent elements.
template <class T>
struct Row {
  int64_t length;

  template <class Fold, class Term>
  HWY_INLINE Vector<T> fold(const Term& term) const {
    return splat(fold_run<Fold, T>(length, term));
  }
  template <class Body>
  HWY_INLINE void each(const Body& body) const {
    for_vectors<T>(length, body);
  }
};

/// `count` lines side by side, one in each lane.
template <class T>
struct Columns {
  int64_t length;
  int64_t stride;
  int64_t count;

  template <class Fold, class Term>
  HWY_INLINE Vector<T> fold(const Term& term) const {
    return fold_vectors<Fold, T>(
        length, [&](int64_t j) HWY_ATTR { return term(PartVector<T>{j * stride, count}); });
  }
  template <class Body>
  HWY_INLINE void each(const Body& body) const {
    for (int64_t j = 0; j < length; ++j) body(PartVector<T>{j * stride, count});
  }
};

/// Calls `body(lines, offset)` for all lines along `axis` of a contiguous array.
template <class T, class Body>
void for_lines(const Shape& shape, int axis, const Body& body) {
  const Shape sizes = split_around(shape, axis, axis + 1);
  const int64_t length = sizes[1];
  const int64_t inner = sizes[2];
  const int64_t bands = (inner + kLanes<T> - 1) / kLanes<T>;
  const int64_t grain = grain_for(kGrain, std::max(length * std::min(inner, kLanes<T>), kLanes<T>));
  parallel_for(sizes[0] * bands, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      if (inner == 1) {
        body(Row<T>{length}, task * length);
      } else {
        const int64_t column = task % bands * kLanes<T>;
        body(Columns<T>{length, inner, std::min(kLanes<T>, inner - column)},
             task / bands * length * inner + column);
      }
    }
  });
}

template <class T, class Lines>
HWY_INLINE Vector<T> largest(Lines lines, const T* x) {
  return lines.template fold<Highest>([x](auto at) HWY_ATTR { return at.load(x); });
}

/// log(sum(exp(x - shift))). Memory is idle meanwhile, so it fetches the same part of `next` and
/// of `out`.
template <class T, class Lines>
HWY_INLINE Vector<T> log_total(Lines lines, const T* x, Vector<T> shift, const T* next,
                               const T* out) {
  const Tag<T> d;
  return log(d, lines.template fold<Adding>([&](auto at) HWY_ATTR {
    __builtin_prefetch(next + at.offset, 0, 2);
    __builtin_prefetch(out + at.offset, 1, 2);
    return exp_up_to_one(d, hn::Sub(at.load(x), shift));
  }));
}

/// Keeps a NaN, unlike `Max`.
template <class T>
HWY_INLINE Vector<T> at_least(Vector<T> v, T floor) {
  return hn::IfThenElse(hn::Lt(v, splat(floor)), splat(floor), v);
}

/// Writes `scale` times the softmax.
template <bool kFloored, class T, class Lines>
HWY_FLATTEN HWY_NOINLINE void write_softmax(Lines lines, const T* x, T scale, T* out) {
  const Vector<T> shift = largest(lines, x);
  const Vector<T> total = lines.template fold<Adding>([&](auto at) HWY_ATTR {
    const Vector<T> shifted = hn::Sub(at.load(x), shift);
    const Vector<T> power = kFloored ? exp_up_to_one(Tag<T>(), at_least(shifted, -kWidestGap<T>))
                                     : exp(Tag<T>(), shifted);
    at.store(power, out);
    return power;
  });
  const Vector<T> factor = hn::Div(splat(scale), total);
  lines.each([&](auto at) HWY_ATTR { at.store(hn::Mul(at.load(out), factor), out); });
}

template <class T, class Lines>
HWY_FLATTEN void write_log_softmax(Lines lines, const T* x, T* out) {
  const Vector<T> shift = largest(lines, x);
  const Vector<T> excess = log_total(lines, x, shift, x + lines.length, out);
  lines.each([&](auto at) HWY_ATTR {
    const Vector<T> exact = hn::Sub(hn::Sub(at.load(x), shift), excess);
    at.store(at_least(exact, static_cast<T>(kLowestLogSoftmax)), out);
  });
}

template <class T, class Lines>
HWY_FLATTEN void write_softmax_grad(Lines lines, const T* y, const T* grad, T* out) {
  const Vector<T> mean = lines.template fold<Adding>(
      [&](auto at) HWY_ATTR { return hn::Mul(at.load(y), at.load(grad)); });
  lines.each([&](auto at)
                 HWY_ATTR { at.store(hn::Mul(at.load(y), hn::Sub(at.load(grad), mean)), out); });
}

template <class T, class Lines>
HWY_FLATTEN void write_log_softmax_grad(Lines lines, const T* y, const T* grad, T* out) {
  const Vector<T> total =
      lines.template fold<Adding>([&](auto at) HWY_ATTR { return at.load(grad); });
  lines.each([&](auto at) HWY_ATTR {
    at.store(hn::NegMulAdd(exp(Tag<T>(), at.load(y)), total, at.load(grad)), out);
  });
}

/// Calls `visitor.operator()<T>()` with float or double, unless `out` is empty.
template <class Visitor>
void visit_output(const Array& out, const Visitor& visitor) {
  if (out.size() == 0) return;
  if (out.dtype() == DType::Float32) return visitor.template operator()<float>();
  visitor.template operator()<double>();
}

bool has_long_columns(const Array& out, int axis) {
  return out.shape(axis) >= kLongColumn && out.stride(axis) > 1;
}

void softmax(const Array& input, int axis, SoftmaxForm form, const Array& out) {
  if (const int last = out.rank() - 1; has_long_columns(out, axis)) {
    const Array rows(out.move_axis(axis, last).spec(), out.place());
    softmax(input.move_axis(axis, last), last, form, rows);
    return copies().copy(rows.move_axis(last, axis), out);
  }
  const Array x = copies().contiguous(input);
  visit_output(out, [&]<class T>() {
    for_lines<T>(x.shape(), axis, [&](auto lines, int64_t at) {
      const T* from = x.data<T>() + at;
      T* to = out.data<T>() + at;
      if (form == SoftmaxForm::Logarithm) return write_log_softmax(lines, from, to);
      if (form == SoftmaxForm::Floored) return write_softmax<true>(lines, from, T{1}, to);
      write_softmax<false>(lines, from, T{1}, to);
    });
  });
}

void softmax_grad(const Array& result, const Array& result_grad, int axis, bool logarithm,
                  const Array& out) {
  if (const int last = out.rank() - 1; has_long_columns(out, axis)) {
    const Array rows(out.move_axis(axis, last).spec(), out.place());
    softmax_grad(result.move_axis(axis, last), result_grad.move_axis(axis, last), last, logarithm,
                 rows);
    return copies().copy(rows.move_axis(last, axis), out);
  }
  const Array y = copies().contiguous(result);
  const Array grad = copies().contiguous(result_grad);
  visit_output(out, [&]<class T>() {
    for_lines<T>(y.shape(), axis, [&]<class Lines>(Lines lines, int64_t at) {
      (logarithm ? write_log_softmax_grad<T, Lines>
                 : write_softmax_grad<T, Lines>)(lines, y.data<T>() + at, grad.data<T>() + at,
                                                 out.data<T>() + at);
    });
  });
}

void class_indices(const Check& check, ErrorKind kind, const Array& labels, int64_t classes,
                   int64_t ignored, const Array& out) {
  copies().copy(labels, out);
  for (int64_t i = 0; i < out.size(); ++i) {
    int64_t& label = out.data<int64_t>()[i];
    if (label == ignored) {
      label = 0;
    } else if (label < 0 || label >= classes) {
      check.fail(kind, "label ", label, " at position ", i, " is out of range for ", classes,
                 " classes, and is not ignore_index");
    }
  }
}

template <class T>
HWY_FLATTEN T row_loss(const T* logits, int64_t classes, int64_t label) {
  const Row<T> row{classes};
  const Vector<T> shift = largest(row, logits);
  return hn::GetLane(log_total(row, logits, shift, logits + classes, logits)) +
         std::min(hn::GetLane(shift) - logits[label], static_cast<T>(-kLowestLogSoftmax));
}

void cross_entropy(const Array& input, const Array& given, int64_t ignored, const Array& out) {
  const int64_t classes = input.shape().back();
  const Array logits = copies().contiguous(input);
  const Array labels = copies().contiguous(given);
  class_indices({"cross_entropy"}, ErrorKind::Index, labels, classes, ignored,
                Array(labels.spec(), labels.place()));
  visit_output(out, [&]<class T>() {
    parallel_for(out.size(), grain_for(kGrain, classes), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t label = labels.data<int64_t>()[i];
        out.data<T>()[i] =
            label == ignored ? T{0} : row_loss(logits.data<T>() + i * classes, classes, label);
      }
    });
  });
}

void cross_entropy_grad(const Array& input, const Array& given, const Array& loss_grad,
                        int64_t ignored, const Array& out) {
  const int64_t classes = input.shape().back();
  const Array logits = copies().contiguous(input);
  const Array labels = copies().contiguous(given);
  const Array grad = copies().contiguous(loss_grad);
  visit_output(out, [&]<class T>() {
    parallel_for(labels.size(), grain_for(kGrain, classes), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t label = labels.data<int64_t>()[i];
        T* row = out.data<T>() + i * classes;
        // Memory shared with another library may have changed since the labels were checked.
        if (label == ignored || label < 0 || label >= classes) {
          std::fill_n(row, classes, T{0});
        } else {
          write_softmax<false>(Row<T>{classes}, logits.data<T>() + i * classes, grad.data<T>()[i],
                               row);
          row[label] -= grad.data<T>()[i];
        }
      }
    });
  });
}

template <class T>
HWY_FLATTEN void write_logit_losses(const T* x, const T* labels, int64_t count, T* out) {
  const Tag<T> d;
  for_vectors<T>(count, [&](auto at) HWY_ATTR {
    // What the label gives to the unlikelier side costs |logit| more than the likelier side does.
    const Vector<T> logit = at.load(x);
    const Vector<T> label = at.load(labels);
    const Vector<T> against =
        hn::IfThenElse(hn::Lt(logit, hn::Zero(d)), label, hn::Sub(splat<T>(1), label));
    const Vector<T> size = hn::Abs(logit);
    const Vector<T> extra =
        hn::IfThenZeroElse(hn::Eq(against, hn::Zero(d)), hn::Mul(against, size));
    at.store(hn::Add(extra, log1p(d, exp(d, hn::Neg(size)))), out);
  });
}

template <class T>
HWY_FLATTEN void write_probability_losses(const T* x, const T* labels, int64_t count, T* out) {
  for (const T probability : std::span(x, static_cast<size_t>(count))) {
    Check{"binary_cross_entropy"}.value(probability >= 0 && probability <= 1,
                                        "input must lie in [0, 1], got ", probability);
  }
  const Tag<T> d;
  const Vector<T> lowest = splat(static_cast<T>(kLowestLog));
  for_vectors<T>(count, [&](auto at) HWY_ATTR {
    const Vector<T> label = at.load(labels);
    const Vector<T> log_yes = hn::Max(log(d, at.load(x)), lowest);
    const Vector<T> log_no = hn::Max(log1p(d, hn::Neg(at.load(x))), lowest);
    at.store(hn::NegMulAdd(label, log_yes, hn::Mul(hn::Sub(label, splat<T>(1)), log_no)), out);
  });
}

void binary_cross_entropy(const Array& input, const Array& given, bool logits, const Array& out) {
  const Array x = copies().contiguous(input);
  const Array labels = copies().contiguous(given);
  visit_output(out, [&]<class T>() {
    parallel_for(out.size(), kGrain, [&](int64_t begin, int64_t end) {
      (logits ? write_logit_losses<T>
              : write_probability_losses<T>)(x.data<T>() + begin, labels.data<T>() + begin,
                                             end - begin, out.data<T>() + begin);
    });
  });
}

}  // namespace

void install_softmax(SoftmaxKernels& table) {
  table.softmax.function = softmax;
  table.softmax_grad.function = softmax_grad;
  table.class_indices.function = class_indices;
  table.cross_entropy.function = cross_entropy;
  table.cross_entropy_grad.function = cross_entropy_grad;
  table.binary_cross_entropy.function = binary_cross_entropy;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_softmax);

void install(SoftmaxKernels& table) { HWY_DYNAMIC_DISPATCH(install_softmax)(table); }

}  // namespace umiak::cpu
#endif
