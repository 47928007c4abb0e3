#include "umiak/kernels/optimizer.h"

#include <cmath>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/shape/move.h"
#include "umiak/kernels/cpu/sparse/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/sparse/optimizer.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/sparse/group_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread. A sparse row costs as much as 16, at least.
constexpr int64_t kGrain = 16384;

/// A 16-bit parameter is widened, updated and rounded this many elements at a time.
constexpr int64_t kBlock = 1024;

template <class T>
using State = std::array<T*, 3>;

template <class T>
HWY_INLINE Vector<T> times(double factor, Vector<T> v) {
  return hn::Mul(splat(static_cast<T>(factor)), v);
}

template <class T>
HWY_INLINE Vector<T> plus(double term, Vector<T> v) {
  return hn::Add(splat(static_cast<T>(term)), v);
}

/// Moves the average at `at` of `averages` towards `value`, and returns it.
template <class T, class At>
HWY_INLINE Vector<T> blend(At at, T* averages, double decay, Vector<T> value) {
  const Vector<T> average = hn::Add(times<T>(decay, at.load(averages)), times<T>(1 - decay, value));
  at.store(average, averages);
  return average;
}

// Each rule updates its state at `at`, and returns what to subtract from the weights `w`.

template <class T, class At, class V>
HWY_INLINE V descent(Sgd /*rule*/, double rate, At /*at*/, State<T> /*state*/, V /*w*/, V g) {
  return times<T>(rate, g);
}

template <class T, class At, class V>
HWY_INLINE V descent(const Momentum& rule, double rate, At at, State<T> state, V /*w*/, V g) {
  const V velocity = hn::Add(times<T>(rule.mu, at.load(state[0])), g);
  at.store(velocity, state[0]);
  return times<T>(rate, rule.nesterov ? hn::Add(g, times<T>(rule.mu, velocity)) : velocity);
}

template <class T, class At, class V>
HWY_INLINE V descent(const Adagrad& rule, double rate, At at, State<T> state, V /*w*/, V g) {
  const V moment = hn::Add(at.load(state[0]), hn::Mul(g, g));
  at.store(moment, state[0]);
  return hn::Div(times<T>(rate, g), plus<T>(rule.epsilon, hn::Sqrt(moment)));
}

template <class T, class At, class V>
HWY_INLINE V descent(const RmsProp& rule, double rate, At at, State<T> state, V /*w*/, V g) {
  V spread = blend(at, state[0], rule.rho, hn::Mul(g, g));
  if (rule.centered) {
    const V mean = blend(at, state[2], rule.rho, g);
    spread = hn::Sub(spread, hn::Mul(mean, mean));
  }
  const V step = hn::Add(times<T>(rule.momentum, at.load(state[1])),
                         hn::Div(times<T>(rate, g), hn::Sqrt(plus<T>(rule.epsilon, spread))));
  at.store(step, state[1]);
  return step;
}

template <class T, class At, class V>
HWY_INLINE V descent(const Adam& rule, double rate, At at, State<T> state, V w, V g) {
  const V first = blend(at, state[0], rule.beta1, g);
  V second = blend(at, state[1], rule.beta2, hn::Mul(g, g));
  if (rule.amsgrad) {
    second = hn::Max(second, at.load(state[2]));
    at.store(second, state[2]);
  }
  const V step = hn::Div(times<T>(rate, first), plus<T>(rule.epsilon, hn::Sqrt(second)));
  return rule.weight_decay == 0 ? step : hn::Add(step, times<T>(rule.weight_decay, w));
}

/// A vector whose lanes lie anywhere in an array.
template <class T>
struct ScatteredVector {
  const int64_t* offsets;

  HWY_INLINE Vector<T> load(const T* array) const {
    std::array<T, kLanes<T>> lanes;
#pragma GCC unroll 16
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = array[offsets[i]];
    return hn::LoadU(Tag<T>(), lanes.data());
  }

  HWY_INLINE void store(Vector<T> v, T* array) const {
    std::array<T, kLanes<T>> lanes;
    hn::StoreU(v, Tag<T>(), lanes.data());
#pragma GCC unroll 16
    for (size_t i = 0; i < lanes.size(); ++i) array[offsets[i]] = lanes[i];
  }
};

double number_in(const Array& x) { return Scalar::load(x.data(), x.dtype()).real(); }

/// Applies one rule to runs of a parameter's elements.
template <class T, class Rule>
class Weights {
 public:
  Weights(const Update& update, const Rule& rule, double rate)
      : rule_(rule),
        width_(update.rounding ? update.param.shape().back() : 1),
        rounding_(update.rounding),
        rate_(rate),
        scale_(number_in(update.grad_scale)),
        l1_(update.l1),
        l2_(update.l2),
        param_(update.param.data()),
        dtype_(update.param.dtype()),
        master_(update.master.data<T>()),
        state_{update.state[0].data<T>(), update.state[1].data<T>(), update.state[2].data<T>()} {}

  /// Updates `count` elements from `offset` on. A null gradient is zero.
  HWY_INLINE void step(int64_t offset, const T* grad, int64_t count) const {
    if (is_widened()) return step_widened(*this, offset, grad, count);
    descend(reinterpret_cast<T*>(param_) + offset, offset, grad, count);
  }

  /// Updates a vector of elements of a parameter that is not widened.
  HWY_INLINE void step(ScatteredVector<T> at, Vector<T> grad) const {
    descend(at, reinterpret_cast<T*>(param_), state_, times<T>(scale_, grad));
  }

  bool is_widened() const { return master_ != nullptr || is_half(dtype_); }

  HWY_INLINE void prefetch(int64_t offset, int64_t count) const {
    prefetch_row<true>(param_ + offset * item_size(dtype_), count * item_size(dtype_));
    for (const T* state : state_) {
      if (state != nullptr)
        prefetch_row<true>(state + offset, count * static_cast<int64_t>(sizeof(T)));
    }
  }

 private:
  HWY_INLINE void descend(T* weights, int64_t offset, const T* grad, int64_t count) const {
    const auto from_offset = [&](T* state) { return state != nullptr ? state + offset : nullptr; };
    const State<T> state{from_offset(state_[0]), from_offset(state_[1]), from_offset(state_[2])};
    for_vectors<T>(count, [&](auto at) HWY_ATTR {
      descend(at, weights, state, grad != nullptr ? times<T>(scale_, at.load(grad)) : splat(T{0}));
    });
  }

  template <class At>
  HWY_INLINE void descend(At at, T* weights, State<T> state, Vector<T> g) const {
    const Vector<T> w = at.load(weights);
    if (l2_ != 0) g = hn::Add(g, times<T>(l2_, w));
    if (l1_ != 0) {
      const auto is_zero = hn::Eq(w, splat(T{0}));
      g = hn::Add(g, times<T>(l1_, hn::IfThenZeroElse(is_zero, hn::CopySign(splat(T{1}), w))));
    }
    at.store(hn::Sub(w, descent<T>(rule_, rate_, at, state, w, g)), weights);
  }

  // Takes a copy, so that the caller's stays in registers.
  HWY_NOINLINE static void step_widened(Weights self, int64_t offset, const T* grad,
                                        int64_t count) {
    const DType precise = compute_dtype(self.dtype_);
    std::array<T, kBlock> scratch;
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t first = offset + done;
      const int64_t length = std::min(kBlock, count - done);
      T* weights = self.master_ != nullptr ? self.master_ + first : scratch.data();
      auto* const wide = reinterpret_cast<std::byte*>(weights);
      std::byte* const narrow = self.param_ + first * item_size(self.dtype_);
      if (self.master_ == nullptr) {
        mover_for(precise,
                  self.dtype_)({{.data = {wide, narrow}, .step = {1, 1}, .length = length}});
      }
      self.descend(weights, first, grad != nullptr ? grad + done : nullptr, length);
      if (self.rounding_) self.round(weights, first, length);
      mover_for(self.dtype_, precise)({{.data = {narrow, wide}, .step = {1, 1}, .length = length}});
    }
  }

  void round(T* weights, int64_t first, int64_t count) const {
    const Array& ids = rounding_->ids;
    for (int64_t i = 0, row = first / width_, column = first % width_; i < count;
         ++row, column = 0) {
      const StochasticRounding own = rounding_->step.of(ids.data<int64_t>()[row * ids.stride(0)]);
      for (const int64_t end = std::min(count, i + width_ - column); i < end; ++i, ++column) {
        weights[i] = own(static_cast<float>(weights[i]), column, dtype_);
      }
    }
  }

  Rule rule_;
  int64_t width_;
  const RowRounding* rounding_;
  double rate_;
  double scale_;
  double l1_;
  double l2_;
  std::byte* param_;
  DType dtype_;
  T* master_;
  State<T> state_;
};

/// Divides one step among threads.
template <class T, class Rule>
class Stepper {
 public:
  Stepper(const Update& update, const Rule& rule, double rate)
      : update_(update),
        weights_(update, rule, rate),
        width_(update.rows.has_data() ? update.param.size() / update.param.shape(0) : 1) {}

  void run() const {
    if (!update_.rows.has_data()) return step_dense();
    if (update_.every_row) return step_every_row();
    for_shares(update_.rows.size() / grain_for(kGrain, std::max<int64_t>(width_, 16)),
               [&](Share share) { step_share(share); });
  }

 private:
  void step_dense() const {
    parallel_for(update_.param.size(), kGrain, [&](int64_t begin, int64_t end) {
      step(begin, update_.grad.data<T>() + begin, end - begin);
    });
  }

  HWY_FLATTEN void step_share(Share share) const {
    const Groups groups(update_.rows, update_.param.shape(0), share);
    GroupSum<T> sums(groups, update_.grad, update_.computed_grad, width_);
    if (width_ == 1 && !weights_.is_widened()) return step_elements(groups, sums);
    const int64_t* rows = groups.rows().data();
    // Local copies, which the stores cannot be feared to change.
    const Weights weights = weights_;
    const int64_t width = width_;
    const int64_t count = groups.size();
    const int64_t ahead = prefetch_distance(width * static_cast<int64_t>(sizeof(T)) * 2);
    for (int64_t group = 0; group < count; ++group) {
      weights.prefetch(rows[std::min(group + ahead, count - 1)] * width, width);
      weights.step(rows[group] * width, sums.of(group), width);
    }
  }

  /// Rows of one element, such as a click model's first-order weights, fill vectors together.
  void step_elements(const Groups& groups, GroupSum<T>& sums) const {
    const Weights weights = weights_;
    const int64_t* rows = groups.rows().data();
    const int64_t last = groups.size() - 1;
    for (int64_t first = 0; first <= last; first += kLanes<T>) {
      std::array<int64_t, kLanes<T>> offsets;
      std::array<T, kLanes<T>> grads;
      for (size_t i = 0; i < grads.size(); ++i) {
        // The spare lanes of the last vector repeat a row, and so write what it does.
        const int64_t group = first + static_cast<int64_t>(i);
        weights.prefetch(rows[std::min(group + prefetch_distance(1), last)], 1);
        offsets[i] = rows[std::min(group, last)];
        grads[i] = group <= last ? sums.of_elements(group) : grads[i - 1];
      }
      weights.step({offsets.data()}, hn::LoadU(Tag<T>(), grads.data()));
    }
  }

  void step_every_row() const {
    const Groups groups(update_.rows, update_.param.shape(0));
    parallel_for(update_.param.shape(0), grain_for(kGrain, width_),
                 [&](int64_t begin, int64_t end) { step_rows(groups, begin, end); });
  }

  void step_rows(const Groups& groups, int64_t begin, int64_t end) const {
    GroupSum<T> sums(groups, update_.grad, update_.computed_grad, width_);
    const int64_t* rows = groups.rows().data();
    int64_t group = std::lower_bound(rows, rows + groups.size(), begin) - rows;
    for (; group < groups.size() && rows[group] < end; begin = rows[group++] + 1) {
      step(begin * width_, nullptr, (rows[group] - begin) * width_);
      step(rows[group] * width_, sums.of(group), width_);
    }
    step(begin * width_, nullptr, (end - begin) * width_);
  }

  HWY_NOINLINE HWY_FLATTEN void step(int64_t offset, const T* grad, int64_t count) const {
    Weights(weights_).step(offset, grad, count);
  }

  const Update& update_;
  Weights<T, Rule> weights_;
  int64_t width_;
};

template <class Rule>
void step_with(const Update& update, const Rule& rule, double rate) {
  if (update.param.size() == 0) return;
  if (update.param.dtype() == DType::Float64)
    return Stepper<double, Rule>(update, rule, rate).run();
  Stepper<float, Rule>(update, rule, rate).run();
}

void step_with(const Update& update, Adam rule, double rate) {
  const auto& [first, second] = update.powers;
  const CorrectedAdam<double> corrected(rule, rate, number_in(first), number_in(second));
  rule.epsilon = corrected.epsilon;
  rule.weight_decay = corrected.decay;
  step_with<Adam>(update, rule, corrected.rate);
  copies().fill(number_in(first) * rule.beta1, first);
  copies().fill(number_in(second) * rule.beta2, second);
}

void optimize(const Update& update) {
  const double rate = number_in(update.learning_rate);
  std::visit([&](const auto& rule) { step_with(update, rule, rate); }, update.rule);
}

}  // namespace

void install_optimizer(OptimizerKernels& table) { table.optimize.function = optimize; }

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_optimizer);

void install(OptimizerKernels& table) { HWY_DYNAMIC_DISPATCH(install_optimizer)(table); }

}  // namespace umiak::cpu
#endif
