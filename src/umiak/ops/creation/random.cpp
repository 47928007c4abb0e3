#include "umiak/ops/creation/random.h"

#include <cmath>
#include <numbers>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

constexpr Kinds kFloating{Kind::Floating, Kind::Floating};

/// Throws unless `dtype` can hold the integers from `low` to `high`, both included.
void require_range(const Check& check, DType dtype, int64_t low, int64_t high) {
  Kinds{.highest = Kind::Floating}.require(check, dtype);
  if (is_floating(dtype)) return;
  for (const int64_t bound : {low, high}) {
    int64_t element = 0;
    Scalar(bound).store(&element, dtype);
    check.value(Scalar::load(&element, dtype).integer() == bound, dtype, " cannot hold ", bound);
  }
}

/// An op without inputs. `Law` has its name, fields, `check` and `draw`.
template <class Law>
struct Sample : Law {
  Spec spec;
  UMIAK_FIELDS_AFTER(Law, spec)

  Spec infer() const {
    this->check(Check{Law::name}, spec.dtype);
    return require_sizes(Check{Law::name}, spec);
  }

  void run(const Backend& on, const Array& out) const { this->draw(on, out); }
};

/// The same in the shape of an input, which a program may learn as it runs.
template <class Law>
struct SampleLike : Law {
  DType dtype;
  UMIAK_FIELDS_AFTER(Law, dtype)

  Spec infer(const Tensor& x) const {
    this->check(Check{Law::name}, dtype);
    return {x.shape(), dtype};
  }

  void run(const Backend& on, const Array& /*x*/, const Array& out) const { this->draw(on, out); }
};

struct Uniform {
  static constexpr std::string_view name = "uniform";
  double low = 0;
  double high = 1;
  int64_t seed = 0;
  UMIAK_FIELDS(low, high, seed)

  void check(const Check& check, DType dtype) const {
    kFloating.require(check, dtype);
    check.value(std::isfinite(low) && std::isfinite(high), "min ", low, " and max ", high,
                " must be finite");
  }

  void draw(const Backend& on, const Array& out) const {
    const RandomStream fixed{static_cast<uint64_t>(seed)};
    on.uniform(seed != 0 ? fixed : reserve_random_stream(), std::min(low, high),
               std::max(low, high), out);
  }
};

struct Normal {
  static constexpr std::string_view name = "gaussian";
  double mean = 0;
  double std = 1;
  UMIAK_FIELDS(mean, std)

  void check(const Check& check, DType dtype) const {
    kFloating.require(check, dtype);
    check.value(std >= 0, "std must not be negative, got ", std);
  }

  void draw(const Backend& on, const Array& out) const {
    on.normal(reserve_random_stream(), mean, std, out);
  }
};

struct TruncatedNormal {
  static constexpr std::string_view name = "truncated_gaussian_random";
  double mean;
  double std;
  double low;
  double high;
  UMIAK_FIELDS(mean, std, low, high)

  void check(const Check& check, DType dtype) const {
    kFloating.require(check, dtype);
    check.value(std::isfinite(mean) && std::isfinite(std) && std > 0,
                "needs a finite mean and a positive std, got ", mean, " and ", std);
    check.value(low < high, "a must be below b, got ", low, " and ", high);
  }

  void draw(const Backend& on, const Array& out) const {
    on.truncated_normal(reserve_random_stream(), mean, std, low, high, out);
  }
};

struct Integers {
  static constexpr std::string_view name = "randint";
  int64_t low;
  int64_t high;
  UMIAK_FIELDS(low, high)

  void check(const Check& check, DType dtype) const {
    check.value(low < high, "low must be below high, got ", low, " and ", high);
    require_range(check, dtype, low, high - 1);
  }

  void draw(const Backend& on, const Array& out) const {
    on.randint(reserve_random_stream(), low, high, out);
  }
};

struct Permutation {
  static constexpr std::string_view name = "randperm";

  static void check(const Check& /*check*/, DType /*dtype*/) {}
  static void draw(const Backend& on, const Array& out) {
    on.randperm(reserve_random_stream(), out);
  }
};

struct Bernoulli {
  static constexpr std::string_view name = "bernoulli";

  static Spec infer(const Tensor& x) {
    kFloating.require(Check{name}, x.dtype());
    return x.spec();
  }

  static Tensor expand(const Tensor& x) {
    const NoGrad untracked;
    if (x.size() > 0) {
      for (const double extreme : {min(x).item().real(), max(x).item().real()}) {
        Check{name}.value(extreme >= 0 && extreme <= 1, "x must lie in [0, 1], got ", extreme);
      }
    }
    return cast(less_than(uniform({x.shape(), compute_dtype(x.dtype())}, 0, 1), x), x.dtype());
  }
};

struct Multinomial {
  static constexpr std::string_view name = "multinomial";
  int64_t count;
  bool replacement;
  UMIAK_FIELDS(count, replacement)

  Spec infer(const Tensor& weights) const {
    const Check check{name};
    kFloating.require(check, weights.dtype());
    check.value(weights.rank() == 1 || weights.rank() == 2,
                "needs a vector or a matrix of weights, got shape ", weights.shape());
    const int64_t columns = weights.shape().back();
    check.value(count > 0, "num_samples must be positive, got ", count);
    check.value(replacement || columns == kUnknown || count <= columns, "cannot draw ", count,
                " of ", columns, " without replacement");
    return {weights.shape().replace(weights.rank() - 1, count), DType::Int64};
  }

  void run(const Backend& on, const Array& weights, const Array& out) const {
    const int64_t rows = weights.rank() == 2 ? weights.shape(0) : 1;
    on.multinomial(reserve_random_stream(), weights.broadcast_to({rows, weights.shape().back()}),
                   replacement, out.broadcast_to({rows, count}));
  }
};

struct ShuffleRows {
  static constexpr std::string_view name = "shuffle_batch";

  static Spec infer(const Tensor& x, const Tensor& /*seed*/) {
    Check{name}.value(x.rank() >= 2, "needs at least two axes, got shape ", x.shape());
    return x.spec();
  }

  static Tensor expand(const Tensor& x, const Tensor& seed) {
    const Tensor rows = flatten(x, 0, -2);
    const Tensor keys = uniform({{rows.shape(0)}, DType::Float64}, 0, 1, seed.item().integer());
    return reshape(gather(rows, sort(keys).indices), x.shape());
  }
};

}  // namespace

Tensor shuffle_rows(const Tensor& x, const Tensor& seed) { return call(ShuffleRows{}, x, seed); }

Tensor uniform(const Spec& spec, double low, double high, int64_t seed) {
  return call(Sample<Uniform>{{low, high, seed}, spec});
}

Tensor normal(const Spec& spec, double mean, double std) {
  if (!is_complex(spec.dtype)) return call(Sample<Normal>{{mean, std}, spec});
  const Spec part{spec.shape, real_dtype(spec.dtype)};
  const Tensor real_part = normal(part, mean, std / std::numbers::sqrt2);
  return binary(BinaryOp::Complex, real_part, normal(part, 0, std / std::numbers::sqrt2));
}

Tensor normal(const Operand& mean, const Operand& std) {
  const Tensor model = mean + std;
  return mean + std * call(SampleLike<Normal>{{}, inexact_dtype(model.dtype())}, model);
}

Tensor truncated_normal(const Spec& spec, double mean, double std, double low, double high) {
  return call(Sample<TruncatedNormal>{{mean, std, low, high}, spec});
}

Tensor randint(const Spec& spec, int64_t low, int64_t high) {
  return call(Sample<Integers>{{low, high}, spec});
}

Tensor randint_like(const Tensor& x, int64_t low, int64_t high, std::optional<DType> dtype) {
  return call(SampleLike<Integers>{{low, high}, dtype.value_or(x.dtype())}, x);
}

Tensor randperm(int64_t count, DType dtype) {
  require_range(Check{Permutation::name}, dtype, 0, std::max<int64_t>(count, 1) - 1);
  return cast(call(Sample<Permutation>{{}, {{count}, DType::Int64}}), dtype);
}

Tensor bernoulli(const Tensor& probabilities) { return call(Bernoulli{}, probabilities); }

Tensor multinomial(const Tensor& weights, int64_t count, bool replacement) {
  return call(Multinomial{count, replacement}, weights);
}

}  // namespace umiak
