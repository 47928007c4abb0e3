#include "umiak/ops/linalg/products.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

void check_factors(const Check& check, const Tensor& x, const Tensor& y) {
  Kinds{Kind::Integer}.require(check, x.dtype());
  check_same_dtype(check, x, y);
}

struct Cross {
  static constexpr std::string_view name = "cross";
  int64_t axis;
  UMIAK_FIELDS(axis)

  int axis_in(const Shape& shape) const {
    const Check check{name};
    const auto may_be_three = [](int64_t size) { return agree(size, 3); };
    const auto first = static_cast<int>(std::ranges::find_if(shape, may_be_three) - shape.begin());
    const int found = axis == kFirstAxisOfThree ? first : check.axis(axis, shape.rank());
    check.value(found < shape.rank() && may_be_three(shape[found]),
                "needs an axis of size 3, got shape ", shape);
    return found;
  }

  Spec infer(const Tensor& x, const Tensor& y) const {
    const Check check{name};
    check_factors(check, x, y);
    check.value(agree(x.shape(), y.shape()), "shapes ", x.shape(), " and ", y.shape(), " differ");
    return (axis_in(x.shape()), x.spec());
  }

  Tensor expand(const Tensor& x, const Tensor& y) const {
    const auto next = [along = axis_in(x.shape())](const Tensor& v) {
      return roll(v, {-1}, {along});
    };
    return next(x * next(y) - next(x) * y);
  }
};

struct Kron {
  static constexpr std::string_view name = "kron";

  static Shape aligned(const Tensor& x, const Tensor& other) {
    return x.shape().splice(0, 0, Dims::filled(std::max(other.rank() - x.rank(), 0), 1));
  }

  static Spec infer(const Tensor& x, const Tensor& y) {
    check_factors({name}, x, y);
    Shape shape = aligned(x, y);
    for (int axis = 0; const int64_t size : aligned(y, x)) {
      shape[axis] = element_count({shape[axis], size});
      ++axis;
    }
    return {shape, x.dtype()};
  }

  // The two take turns on the axes. One of size 1 is left out, to stay within the highest rank.
  static Tensor expand(const Tensor& x, const Tensor& y) {
    const std::array shapes{aligned(x, y), aligned(y, x)};
    std::array<Shape, 2> spread;
    for (int axis = 0; axis < shapes[0].rank(); ++axis) {
      for (const size_t side : {0U, 1U}) {
        if (shapes[side][axis] == 1) continue;
        spread[side].push_back(shapes[side][axis]);
        spread[1 - side].push_back(1);
      }
    }
    return reshape(reshape(x, spread[0]) * reshape(y, spread[1]), infer(x, y).shape);
  }
};

struct MultiDot {
  static constexpr std::string_view name = "multi_dot";

  static Spec infer(TensorList factors) {
    const Check check{name};
    check.value(factors.size() >= 2, "needs at least two tensors, got ", factors.size());
    Shape shape = factors[0].shape();
    for (size_t i = 0; i < factors.size(); ++i) {
      const Tensor& x = factors[i];
      check_factors(check, factors[0], x);
      check.value(x.rank() == 2 || (x.rank() == 1 && (i == 0 || i + 1 == factors.size())),
                  "needs matrices, or vectors at the ends, got shape ", x.shape());
      if (i == 0) continue;
      check.value(agree(shape.back(), x.shape(0)), "shapes ", factors[i - 1].shape(), " and ",
                  x.shape(), " do not multiply");
      shape = shape.splice(shape.rank() - 1, shape.rank(), x.shape().erase(0));
    }
    return {shape, factors[0].dtype()};
  }

  static Tensor expand(TensorList factors) {
    const size_t n = factors.size();
    std::vector<double> sizes{factors[0].rank() == 1 ? 1
                                                     : static_cast<double>(factors[0].shape(0))};
    for (const Tensor& x : factors.subspan(1)) sizes.push_back(static_cast<double>(x.shape(0)));
    sizes.push_back(factors.back().rank() == 1 ? 1
                                               : static_cast<double>(columns_of(factors.back())));

    // For the factors [first, end): the least cost, and where the last product divides them.
    std::vector best(n, std::vector<std::pair<double, size_t>>(n + 1));
    for (size_t length = 2; length <= n; ++length) {
      for (size_t first = 0, end = length; end <= n; ++first, ++end) {
        best[first][end].first = INFINITY;
        for (size_t cut = first + 1; cut < end; ++cut) {
          const double cost = best[first][cut].first + best[cut][end].first +
                              sizes[first] * sizes[cut] * sizes[end];
          best[first][end] = std::min(best[first][end], {cost, cut});
        }
      }
    }
    const auto product = [&](const auto& self, size_t first, size_t end) -> Tensor {
      if (end - first == 1) return factors[first];
      const size_t cut = best[first][end].second;
      return matmul(self(self, first, cut), self(self, cut, end));
    };
    return product(product, 0, n);
  }
};

}  // namespace

Tensor cross(const Tensor& x, const Tensor& y, int64_t axis) { return call(Cross{axis}, x, y); }
Tensor kron(const Tensor& x, const Tensor& y) { return call(Kron{}, x, y); }
Tensor multi_dot(TensorList factors) { return call(MultiDot{}, factors); }

}  // namespace umiak
