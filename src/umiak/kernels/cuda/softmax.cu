#include "umiak/kernels/cuda/alarm.h"
#include "umiak/kernels/cuda/lines.h"
#include "umiak/kernels/cuda/map.h"

namespace umiak::cuda {
namespace {

/// A line's largest element, and the sum of the exponentials of the elements less that.
template <class T>
struct Exponentials {
  template <class AnyLine, class Held>
  UMIAK_DEVICE Exponentials(const AnyLine& line, const Held& x)
      : shift(line.fold(
            -std::numeric_limits<T>::infinity(), [](T a, T b) { return math::fmax(a, b); },
            [](T v) { return v; }, x)),
        total(line.fold(T{0}, Add(), [this](T v) { return math::exp(v - shift); }, x)) {}

  T shift;
  T total;
};

/// Keeps a NaN, unlike `fmax`.
template <class T>
UMIAK_DEVICE T at_least(T value, T floor) {
  return value < floor ? floor : value;
}

template <class T>
void softmax_as(const Array& input, int axis, SoftmaxForm form, const Array& result) {
  const T floor =
      form == SoftmaxForm::Floored ? -kWidestGap<T> : -std::numeric_limits<T>::infinity();
  const Elements<T> from(input);
  const Elements<T> out(result);
  launch_lines<T>(result.shape(), axis, [=] UMIAK_DEVICE(int64_t /*number*/, const auto& line) {
    const auto x = line.hold(from);
    const Exponentials<T> all(line, x);
    if (form == SoftmaxForm::Logarithm) {
      const T log_total = math::log(all.total);
      line.map(
          out,
          [&](T v) {
            return at_least(v - all.shift - log_total, static_cast<T>(kLowestLogSoftmax));
          },
          x);
    } else {
      const T scale = 1 / all.total;
      line.map(out, [&](T v) { return math::exp(at_least(v - all.shift, floor)) * scale; }, x);
    }
  });
}

void softmax(const Array& x, int axis, SoftmaxForm form, const Array& out) {
  if (out.size() == 0) return;
  visit_real(out.dtype(), [&]<class T>() { softmax_as<T>(dense_and_aligned(x), axis, form, out); });
}

template <class T>
void softmax_grad_as(const Array& results, const Array& grads, int axis, bool logarithm,
                     const Array& out) {
  const Elements<T> from(results);
  const Elements<T> from_grads(grads);
  launch_lines<T>(
      out.shape(), axis,
      [=, to = Elements<T>(out)] UMIAK_DEVICE(int64_t /*number*/, const auto& line) {
        const auto y = line.hold(from);
        const auto grad = line.hold(from_grads);
        const T total =
            line.fold(T{0}, Add(), [&](T v, T g) { return logarithm ? g : v * g; }, y, grad);
        line.map(
            to, [&](T v, T g) { return logarithm ? g - math::exp(v) * total : v * (g - total); }, y,
            grad);
      });
}

void softmax_grad(const Array& y, const Array& grad, int axis, bool logarithm, const Array& out) {
  if (out.size() == 0) return;
  visit_real(out.dtype(), [&]<class T>() {
    softmax_grad_as<T>(dense_and_aligned(y), dense_and_aligned(grad), axis, logarithm, out);
  });
}

/// Reads labels, and reports those out of range.
class Labels {
 public:
  static constexpr int64_t kNone = -1;

  Labels(std::string_view op, ErrorKind kind, const Array& labels, int64_t classes, int64_t ignored)
      : labels_(pointer<int64_t>(labels)),
        classes_(classes),
        ignored_(ignored),
        alarm_(op, kind, [](const Check& check, const Fault& fault) {
          check.fail(fault.kind, "label ", fault.numbers[0], " at position ", fault.numbers[1],
                     " is out of range for ", fault.numbers[2],
                     " classes, and is not ignore_index");
        }) {}

  /// kNone for a label that is ignored or bad.
  UMIAK_DEVICE int64_t operator[](int64_t i) const {
    const int64_t label = labels_[i];
    if (label == ignored_) return kNone;
    if (label >= 0 && label < classes_) return label;
    alarm_.raise({label, i, classes_});
    return kNone;
  }

 private:
  const int64_t* labels_;
  int64_t classes_;
  int64_t ignored_;
  Alarm alarm_;
};

void class_indices(const Check& check, ErrorKind kind, const Array& given, int64_t classes,
                   int64_t ignored, const Array& out) {
  const Array dense = kernels().contiguous(given, DType::Int64);
  const Labels labels(check.op, kind, dense, classes, ignored);
  launch(out.size(), [=, to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t i) {
    const int64_t label = labels[i];
    to[i] = label == Labels::kNone ? 0 : label;
  });
}

/// Writes the losses or, if there is a `grad`, the gradient of the logits.
template <class T>
void compare(const Array& input, const Array& given, const Array* grad, int64_t ignored,
             const Array& result) {
  const Array logits = dense_and_aligned(input);
  const Array dense = kernels().contiguous(given);
  const Array grads = grad != nullptr ? kernels().contiguous(*grad) : Array();
  const Labels labels("cross_entropy", ErrorKind::Index, dense, logits.shape().back(), ignored);
  const Elements<T> from(logits);
  const T* scales = grad != nullptr ? pointer<T>(grads) : nullptr;
  const Elements<T> out(result);
  launch_lines<T>(
      logits.shape(), logits.rank() - 1, [=] UMIAK_DEVICE(int64_t row, const auto& line) {
        const int64_t label = labels[row];
        if (label == Labels::kNone) {
          if (scales != nullptr) return line.map(out, [] { return T{0}; });
          if (line.leads()) out.store(0, row);
          return;
        }
        const auto x = line.hold(from);
        const Exponentials<T> all(line, x);
        if (scales == nullptr) {
          const T shifted = from.load(line.offset(label)) - all.shift;
          const T loss =
              math::log(all.total) - at_least(shifted, static_cast<T>(kLowestLogSoftmax));
          if (line.leads()) out.store(loss, row);
          return;
        }
        const T scale = scales[row];
        const T share = scale / all.total;
        line.map(
            out,
            [&](T v, int64_t i) {
              return math::exp(v - all.shift) * share - (i == label ? scale : 0);
            },
            x, Positions());
      });
}

void cross_entropy(const Array& logits, const Array& labels, int64_t ignored, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { compare<T>(logits, labels, nullptr, ignored, out); });
}

void cross_entropy_grad(const Array& logits, const Array& labels, const Array& grad,
                        int64_t ignored, const Array& out) {
  if (out.size() == 0) return;
  visit_real(out.dtype(), [&]<class T>() { compare<T>(logits, labels, &grad, ignored, out); });
}

struct LogitLoss {
  /// What the label gives to the unlikelier side costs |logit| more than the likelier side does.
  template <class T>
  UMIAK_DEVICE T operator()(T logit, T label) const {
    const T against = logit < 0 ? label : 1 - label;
    const T size = math::abs(logit);
    return (against == 0 ? 0 : against * size) + math::log1p(math::exp(-size));
  }
};

struct ProbabilityLoss {
  Alarm alarm;

  template <class T>
  UMIAK_DEVICE T operator()(T x, T label) const {
    constexpr T kLowestLog = -100;
    if (!(x >= 0 && x <= 1)) alarm.raise({}, x);
    return (label - 1) * math::fmax(math::log1p(-x), kLowestLog) -
           label * math::fmax(math::log(x), kLowestLog);
  }
};

void binary_cross_entropy(const Array& x, const Array& labels, bool logits, const Array& out) {
  if (logits)
    return visit_real(out.dtype(), [&]<class T>() { map<T>(out, LogitLoss(), x, labels); });
  const Alarm alarm("binary_cross_entropy", ErrorKind::Value,
                    [](const Check& check, const Fault& fault) {
                      check.fail(fault.kind, "input must lie in [0, 1], got ", fault.real);
                    });
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, ProbabilityLoss{alarm}, x, labels); });
}

}  // namespace

void install(SoftmaxKernels& table) {
  table.softmax.function = softmax;
  table.softmax_grad.function = softmax_grad;
  table.class_indices.function = class_indices;
  table.cross_entropy.function = cross_entropy;
  table.cross_entropy_grad.function = cross_entropy_grad;
  table.binary_cross_entropy.function = binary_cross_entropy;
}

}  // namespace umiak::cuda
