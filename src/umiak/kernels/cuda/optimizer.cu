#include "umiak/kernels/cuda/runs.h"
#include "umiak/kernels/cuda/tables.h"

namespace umiak::cuda {
namespace {

/// A number that the host knows, or that a kernel has yet to read.
template <class T>
class Number {
 public:
  Number() = default;
  explicit Number(const Array& x) {
    if (x.place().is_gpu()) {
      stored_ = Elements<T>(x);
    } else if (x.has_data()) {
      value_ = static_cast<T>(Scalar::load(x.data(), x.dtype()).real());
    }
  }

  UMIAK_DEVICE T get() const { return stored_.exists() ? stored_.load(0) : value_; }

 private:
  Elements<T> stored_;
  T value_ = 0;
};

/// The factors that move an average towards a value. They are rounded apart, as on the CPU.
template <class T>
struct Blend {
  explicit Blend(double decay = 0)
      : kept(static_cast<T>(decay)), taken(static_cast<T>(1 - decay)) {}

  constexpr T operator()(T& average, T value) const {
    return average = kept * average + taken * value;
  }

  T kept;
  T taken;
};

/// Any of the rules.
template <class T>
class Rule {
 public:
  explicit Rule(const Update& update)
      : rate_(update.learning_rate),
        powers_{Number<T>(update.powers[0]), Number<T>(update.powers[1])} {
    std::visit([this](const auto& rule) { take(rule); }, update.rule);
  }

  /// Updates the state of a pack, and its weights.
  UMIAK_DEVICE void apply(Pack<T>& w, const Pack<T>& g, std::array<Pack<T>, 3>& state) const {
    const T rate = rate_.get();
    auto& [first, second, third] = state;
    if (kind_ == Kind::Adam) {
      const CorrectedAdam<T> adam(adam_, rate, powers_[0].get(), powers_[1].get());
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        T spread = blends_[1](second[k], g[k] * g[k]);
        if (flag_) spread = third[k] = spread > third[k] ? spread : third[k];
        const T step = adam.rate * blends_[0](first[k], g[k]) / (adam.epsilon + math::sqrt(spread));
        w[k] -= adam.decay == 0 ? step : step + adam.decay * w[k];
      }
      return;
    }
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      w[k] -= descent(rate, g[k], first[k], second[k], third[k]);
    }
  }

 private:
  enum class Kind : uint8_t { Sgd, Momentum, Adagrad, RmsProp, Adam };

  UMIAK_DEVICE T descent(T rate, T g, T& first, T& second, T& third) const {
    if (kind_ == Kind::Sgd) return rate * g;
    if (kind_ == Kind::Momentum) {
      first = momentum_ * first + g;
      return rate * (flag_ ? g + momentum_ * first : first);
    }
    if (kind_ == Kind::Adagrad) {
      first += g * g;
      return rate * g / (epsilon_ + math::sqrt(first));
    }
    T spread = blends_[0](first, g * g);
    if (flag_) {
      const T mean = blends_[0](third, g);
      spread -= mean * mean;
    }
    return second = momentum_ * second + rate * g / math::sqrt(epsilon_ + spread);
  }

  void take(Sgd /*rule*/) { kind_ = Kind::Sgd; }

  void take(const Momentum& rule) {
    kind_ = Kind::Momentum;
    momentum_ = static_cast<T>(rule.mu);
    flag_ = rule.nesterov;
  }

  void take(const Adagrad& rule) {
    kind_ = Kind::Adagrad;
    epsilon_ = static_cast<T>(rule.epsilon);
  }

  void take(const RmsProp& rule) {
    kind_ = Kind::RmsProp;
    blends_[0] = Blend<T>(rule.rho);
    epsilon_ = static_cast<T>(rule.epsilon);
    momentum_ = static_cast<T>(rule.momentum);
    flag_ = rule.centered;
  }

  void take(const Adam& rule) {
    kind_ = Kind::Adam;
    blends_ = {Blend<T>(rule.beta1), Blend<T>(rule.beta2)};
    flag_ = rule.amsgrad;
    adam_ = rule;
  }

  Kind kind_ = Kind::Sgd;
  /// Nesterov, centered or AMSGrad.
  bool flag_ = false;
  T momentum_ = 0;
  T epsilon_ = 0;
  std::array<Blend<T>, 2> blends_;
  Adam adam_;
  Number<T> rate_;
  std::array<Number<T>, 2> powers_;
};

/// Applies a rule to packs of a parameter.
template <class T>
class Weights {
 public:
  explicit Weights(const Update& update)
      : rule_(update),
        ids_(update.rounding ? pointer<int64_t>(update.rounding->ids) : nullptr),
        id_stride_(update.rounding ? update.rounding->ids.stride(0) : 0),
        width_(update.rounding ? update.param.shape().back() : 1),
        rounding_(update.rounding ? update.rounding->step : StochasticRounding{}),
        scale_(update.grad_scale),
        l1_(static_cast<T>(update.l1)),
        l2_(static_cast<T>(update.l2)),
        param_(update.param),
        master_(optional(update.master)),
        state_{optional(update.state[0]), optional(update.state[1]), optional(update.state[2])} {}

  UMIAK_DEVICE void step(Stretch at, Pack<T> g) const {
    Pack<T> w = master_ != nullptr ? load_pack<T>(master_, at) : param_.load(at);
    std::array<Pack<T>, 3> state{};
    UMIAK_UNROLL for (int i = 0; i < 3; ++i) {
      if (state_[i] != nullptr) state[i] = load_pack<T>(state_[i], at);
    }
    const T scale = scale_.get();
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      g[k] *= scale;
      if (l2_ != 0) g[k] += l2_ * w[k];
      if (l1_ != 0) g[k] += l1_ * element::sign(w[k]);
    }
    rule_.apply(w, g, state);
    UMIAK_UNROLL for (int i = 0; i < 3; ++i) {
      if (state_[i] != nullptr) store_pack(state[i], state_[i], at);
    }
    if (master_ != nullptr) store_pack(w, master_, at);
    if (ids_ != nullptr) {
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        if (k >= at.count) break;
        const StochasticRounding own = rounding_.of(ids_[(at.offset + k) / width_ * id_stride_]);
        w[k] = own(static_cast<float>(w[k]), (at.offset + k) % width_, param_.dtype());
      }
    }
    param_.store(w, at);
  }

 private:
  static T* optional(const Array& x) { return x.has_data() ? pointer<T>(x) : nullptr; }

  Rule<T> rule_;
  const int64_t* ids_;
  int64_t id_stride_;
  int64_t width_;
  StochasticRounding rounding_;
  Number<T> scale_;
  T l1_;
  T l2_;
  Elements<T> param_;
  T* master_;
  std::array<T*, 3> state_;
};

/// A null gradient is zero.
template <class T>
void step_dense(const Weights<T>& weights, int64_t size, const T* grad) {
  launch(divide_up(size, kPack), [=] UMIAK_DEVICE(int64_t pack) {
    const Stretch at{pack * kPack, 1, pack_size(pack, size)};
    weights.step(at, grad != nullptr ? load_pack<T>(grad, at) : Pack<T>{});
  });
}

/// A gradient with a row outside the table comes from a lookup that has raised its alarm, and
/// changes nothing.
template <class T>
void step_sparse(const Weights<T>& weights, const Update& update) {
  const int64_t height = update.param.shape(0);
  const int64_t width = update.param.size() / height;
  const SortedSlots sorted = sort_rows(update.rows, height);
  const Runs runs = sorted.runs();
  std::vector<Array> kept;
  const RunTotals<T> totals(runs, kernels().reshape(update.grad, {1, runs.count, width}),
                            {Combine::Add}, kept);
  const auto step_row = [=] UMIAK_DEVICE(int64_t row, const RunPack& run) {
    if (!runs.is_sound()) return;
    weights.step({row * width + run.pack * kPack, 1, pack_size(run.pack, width)}, totals({}, run));
  };
  if (!update.every_row) {
    return launch_runs(runs, 1, width, [=] UMIAK_DEVICE(const RunPack& run) {
      step_row(runs.rows[run.begin], run);
    });
  }
  const Divisor packs(divide_up(width, kPack));
  launch(height * packs.value(), [=] UMIAK_DEVICE(int64_t item) {
    const auto [row, pack] = packs.divide(item);
    const int64_t begin =
        first_failing(0, runs.count, [&, row = row](int64_t i) { return runs.rows[i] < row; });
    const int64_t end = begin < runs.count && runs.rows[begin] == row ? runs.end_of(begin) : begin;
    step_row(row, {0, pack, begin, end});
  });
}

template <class T>
void step(const Update& update) {
  const Weights<T> weights(update);
  const int64_t size = update.param.size();
  if (!update.rows.has_data()) return step_dense<T>(weights, size, pointer<T>(update.grad));
  if (update.rows.size() > 0) return step_sparse(weights, update);
  if (update.every_row) step_dense<T>(weights, size, nullptr);
}

void advance(const Array& power, double beta) {
  if (power.place().is_gpu()) {
    return kernels().binary(BinaryOp::Multiply, DType::Float64, power, Scalar(beta), power);
  }
  Scalar(Scalar::load(power.data(), power.dtype()).real() * beta)
      .store(power.data(), power.dtype());
}

void optimize(const Update& update) {
  if (update.param.size() > 0) {
    visit_real(update.param.dtype(), [&]<class T>() { step<T>(update); });
  }
  if (const auto* adam = std::get_if<Adam>(&update.rule)) {
    advance(update.powers[0], adam->beta1);
    advance(update.powers[1], adam->beta2);
  }
}

}  // namespace

void install(OptimizerKernels& table) { table.optimize.function = optimize; }

}  // namespace umiak::cuda
