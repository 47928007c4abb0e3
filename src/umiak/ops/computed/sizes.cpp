#include "umiak/ops/computed/sizes.h"

#include "umiak/ops/computed/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::computed {
namespace {

constexpr auto kAsked = [](const Integers& shape, DType dtype, const auto&... /*rest*/) {
  return Spec{shape.known(), dtype};
};

Integers listed(std::initializer_list<Integer> sizes) {
  Integers list;
  for (const Integer& size : sizes) list.push_back(size[0]);
  return list;
}

Spec reshaped(const Tensor& x, const Integers& shape) {
  Shape result = shape.known();
  for (int axis = 0; axis < std::min(result.rank(), x.rank()); ++axis) {
    if (result[axis] == 0 && x.size() != 0) result[axis] = x.shape(axis);
  }
  return {result, x.dtype()};
}

}  // namespace

Tensor full(const Integers& shape, DType dtype, const Scalar& value) {
  const auto run = [](const Shape& sizes, DType type, const Scalar& fill) {
    return umiak::full({sizes, type}, fill);
  };
  return call("full", "shape, dtype, value", kAsked, run, shape, dtype, value);
}

Tensor empty(const Integers& shape, DType dtype) {
  const auto run = [](const Shape& sizes, DType type) { return umiak::empty({sizes, type}); };
  return call("empty", "shape, dtype", kAsked, run, shape, dtype);
}

Tensor full_like(const Tensor& x, const Number& value, std::optional<DType> dtype) {
  const auto infer = [](const Tensor& model, const Number& /*value*/, DType type) {
    return Spec{model.shape(), type};
  };
  return call("full_like", "value, dtype", infer, umiak::full_like, x, value,
              dtype.value_or(x.dtype()));
}

Tensor arange(const Number& start, const Number& end, const Number& step, DType dtype) {
  const auto infer = [dtype](const auto&... /*numbers*/) { return Spec{{kUnknown}, dtype}; };
  return call("arange", "start, end, step, dtype", infer, umiak::arange, start, end, step, dtype);
}

Tensor linspace(const Real& start, const Real& stop, const Integer& count, DType dtype) {
  const auto run = [](const Shape& shape, DType type, double first, double last) {
    return umiak::linspace(first, last, shape[0], type);
  };
  return call("linspace", "shape, dtype, start, stop", kAsked, run, listed({count}), dtype, start,
              stop);
}

Tensor eye(const Integer& rows, const Integer& columns, DType dtype) {
  const auto run = [](const Shape& shape, DType type) {
    return umiak::eye(shape[0], shape[1], type);
  };
  return call("eye", "shape, dtype", kAsked, run, listed({rows, columns}), dtype);
}

Tensor tril(const Tensor& x, const Integer& diagonal) {
  return call("tril", "diagonal", kLikeFirst, umiak::tril, x, diagonal);
}

Tensor triu(const Tensor& x, const Integer& diagonal) {
  return call("triu", "diagonal", kLikeFirst, umiak::triu, x, diagonal);
}

Tensor uniform(const Integers& shape, DType dtype, const Real& low, const Real& high,
               int64_t seed) {
  const auto run = [](const Shape& sizes, DType type, auto... rest) {
    return umiak::uniform({sizes, type}, rest...);
  };
  return call("uniform", "shape, dtype, low, high, seed", kAsked, run, shape, dtype, low, high,
              seed);
}

Tensor normal(const Integers& shape, DType dtype, double mean, double std) {
  const auto run = [](const Shape& sizes, DType type, auto... rest) {
    return umiak::normal({sizes, type}, rest...);
  };
  return call("gaussian", "shape, dtype, mean, std", kAsked, run, shape, dtype, mean, std);
}

Tensor randint(const Integers& shape, DType dtype, const Integer& low, const Integer& high) {
  const auto run = [](const Shape& sizes, DType type, auto... bounds) {
    return umiak::randint({sizes, type}, bounds...);
  };
  return call("randint", "shape, dtype, low, high", kAsked, run, shape, dtype, low, high);
}

Tensor randperm(const Integer& count, DType dtype) {
  const auto run = [](const Shape& shape, DType type) { return umiak::randperm(shape[0], type); };
  return call("randperm", "shape, dtype", kAsked, run, listed({count}), dtype);
}

Tensor multinomial(const Tensor& weights, const Integer& count, bool replacement) {
  const auto infer = [](const Tensor& x, const Integer& /*count*/, bool /*replacement*/) {
    return Spec{x.shape().replace(Check{"multinomial"}.axis(-1, x.rank()), kUnknown), DType::Int64};
  };
  return call("multinomial", "count, replacement", infer, umiak::multinomial, weights, count,
              replacement);
}

Tensor reshape(const Tensor& x, const Integers& shape) {
  return call("reshape", "shape", &reshaped, reshape_copying_zeros, x, shape);
}

Tensor view(const Tensor& x, const Integers& shape) {
  const auto run = [](const Tensor& input, const Shape& sizes) {
    return umiak::view(input, sizes);
  };
  return call("view_shape", "shape", &reshaped, run, x, shape);
}

Tensor expand(const Tensor& x, const Integers& shape) {
  const auto infer = [](const Tensor& input, const Integers& sizes) {
    Shape result = sizes.known();
    const int added = result.rank() - input.rank();
    Check{"expand"}.value(added >= 0, "shape ", input.shape(), " does not broadcast to ", result);
    for (int axis = added; axis < result.rank(); ++axis) {
      const bool keeps = result[axis] == -1 && !sizes.is_computed(static_cast<size_t>(axis));
      if (keeps) result[axis] = input.shape(axis - added);
    }
    return Spec{result, input.dtype()};
  };
  return call("expand", "shape", infer, umiak::expand, x, shape);
}

Tensor tile(const Tensor& x, const Integers& repeats) {
  const auto infer = [](const Tensor& input, const Integers& counts) {
    const int added = std::max(counts.known().rank() - input.rank(), 0);
    Shape result = input.shape().splice(0, 0, Shape::filled(added, 1));
    for (int axis = result.rank() - counts.known().rank(); const int64_t count : counts.known()) {
      result[axis] = element_count({result[axis], std::max(count, kUnknown)});
      ++axis;
    }
    return Spec{result, input.dtype()};
  };
  return call("tile", "repeat_times", infer, umiak::tile, x, repeats);
}

Tensors split(const Tensor& x, int64_t count, const Lengths& sizes, const Integer& axis) {
  const auto run = [](const Tensor& input, int64_t along, int64_t parts,
                      const std::vector<int64_t>& lengths) {
    return lengths.empty() ? umiak::split(input, parts, along)
                           : umiak::split(input, lengths, along);
  };
  if (!sizes.is_computed())
    return along("split", "axis, count, sizes", run, x, axis, count, sizes.known());
  const auto infer = [](const Tensor& input, const Integer& along, int64_t /*parts*/,
                        const Lengths& lengths) {
    std::vector<Spec> specs;
    for (const int64_t length : lengths.known()) {
      specs.push_back({along.is_computed()
                           ? Shape::filled(input.rank(), kUnknown)
                           : input.shape().replace(Check{"split"}.axis(along.known(), input.rank()),
                                                   std::max(length, kUnknown)),
                       input.dtype()});
    }
    return specs;
  };
  return call("split", "axis, count, sizes", infer, run, x, axis, count, sizes);
}

Tensor roll(const Tensor& x, const Integers& shifts, const Dims& axes) {
  return call("roll", "shifts, axis", kLikeFirst, umiak::roll, x, shifts, axes);
}

Tensor pad(const Tensor& x, const Integers& before, const Integers& after, PadMode mode,
           const Number& value) {
  const auto infer = [](const Tensor& input, const Integers& first, const Integers& last,
                        const auto&... /*rest*/) {
    Shape result = input.shape();
    for (int axis = 0; axis < result.rank(); ++axis) {
      const auto at = static_cast<size_t>(axis);
      const bool is_open =
          result[axis] == kUnknown || first.is_computed(at) || last.is_computed(at);
      result[axis] = is_open ? kUnknown : result[axis] + first.known()[axis] + last.known()[axis];
    }
    return Spec{result, input.dtype()};
  };
  return call("pad", "before, after, mode, value", infer, umiak::pad, x, before, after, mode,
              value);
}

Tensors topk(const Tensor& x, const Integer& k, int64_t axis, bool largest) {
  const auto infer = [](const Tensor& input, const Integer& /*k*/, int along, bool /*largest*/) {
    const Shape shape = input.rank() == 0 ? Shape() : input.shape().replace(along, kUnknown);
    return std::vector<Spec>{{shape, input.dtype()}, {shape, DType::Int64}};
  };
  const auto run = [](const Tensor& input, auto... rest) {
    const auto [values, indices] = umiak::topk(input, rest...);
    return Tensors{values, indices};
  };
  return call("topk", "k, axis, descending", infer, run, x, k, line_axis({"topk"}, axis, x.rank()),
              largest);
}

Tensor one_hot(const Tensor& labels, const Integer& classes) {
  const auto infer = [](const Tensor& x, const Integer& /*classes*/) {
    return Spec{x.shape().insert(x.rank(), kUnknown), DType::Float32};
  };
  return call("one_hot", "num_classes", infer, umiak::one_hot, labels, classes);
}

Tensor bincount(const Tensor& x, const Tensor& weights, const Integer& min_length) {
  const auto infer = [](const Tensor& bins, const Tensor& terms, const Integer& /*least*/) {
    return specs_of([&] { return Tensors{umiak::bincount(bins, terms)}; });
  };
  return call("bincount", "minlength", infer, umiak::bincount, x, weights, min_length);
}

}  // namespace umiak::computed
